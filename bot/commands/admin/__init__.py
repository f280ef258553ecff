"""The commands for a group's admins and the installation's owners."""
