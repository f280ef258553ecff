"""What has been spent, and the checks of it against limits."""
