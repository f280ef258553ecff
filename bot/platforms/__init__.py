"""One adapter for each chat platform. They translate to and from `bot.core`, and decide nothing."""
