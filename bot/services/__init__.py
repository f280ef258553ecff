"""The use cases that commands, the dashboard, the API and the command line share."""
