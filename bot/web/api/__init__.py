"""The HTTP API. Each route is declared once, which gives its validation, its rights and its OpenAPI entry."""
