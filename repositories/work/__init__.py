"""The job queue and the schedules."""
