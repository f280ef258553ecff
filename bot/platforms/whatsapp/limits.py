"""The size limits on the files that both WhatsApp adapters store and send."""

LARGEST_MEGABYTES = 16
LARGEST_FILE = LARGEST_MEGABYTES << 20
GROUP_MEDIA_QUOTA = 1 << 30  # all the media of one group
LARGEST_DOCUMENT = 95 << 20  # that is sent; within the 100 MB of the Cloud API
