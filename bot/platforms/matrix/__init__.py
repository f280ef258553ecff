"""Matrix, through an ordinary account on any homeserver. It needs the extra `matrix`."""
