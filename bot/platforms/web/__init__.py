"""Conversations over HTTP, for the API and the dashboard's playground."""
