"""The Matrix adapter, which uses an ordinary account on any homeserver. It needs the extra `matrix`."""
