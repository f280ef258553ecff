"""Sets the limits on one document's size, and on the time and memory that reading it may take."""

from repositories.files import MEGABYTE

LARGEST_FILE = 10 * MEGABYTE
LARGEST_UNPACKED = 50 * MEGABYTE  # the XML inside a DOCX or XLSX
LONGEST_TEXT = 1_000_000  # characters
MOST_TERMS = 100_000  # each is a row, and all are written in one transaction
READING_SECONDS = 60
READING_MEMORY = 1024 * MEGABYTE
