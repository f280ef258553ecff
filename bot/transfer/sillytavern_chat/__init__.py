"""Imports and exports SillyTavern chats. What has no column of ours is kept as message data, to be written again."""
