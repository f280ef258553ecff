"""Who may use the bot, where, for what and how often."""
