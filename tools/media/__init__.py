"""Holds the HTTP client that the image, speech and transcription back ends share."""
