"""The post-turn effects, which run after a reply has been delivered."""
