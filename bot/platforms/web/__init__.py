"""The adapter for conversations over HTTP, which the API and the dashboard's playground use."""
