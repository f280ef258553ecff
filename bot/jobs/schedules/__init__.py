"""Fires reminders and scheduled prompts when they are due."""
