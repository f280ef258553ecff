"""The PostgreSQL engine, for installations of several processes."""
