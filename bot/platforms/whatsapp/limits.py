"""How much of the files that come with messages is kept, on either transport."""

LARGEST_MEGABYTES = 16
LARGEST_FILE = LARGEST_MEGABYTES << 20
LARGEST_SHELF = 1 << 30  # all the media of one group
