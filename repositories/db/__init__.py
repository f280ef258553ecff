"""The database interface, its SQLite and PostgreSQL engines, caches and migrations."""
