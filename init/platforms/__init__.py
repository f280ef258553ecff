"""Starts and checks each platform."""
