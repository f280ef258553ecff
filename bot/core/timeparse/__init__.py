"""Reads times as people write them, looking forward (`future`) or back (`past`)."""
