"""Reads the files that come with messages: pictures, voice notes and documents."""
