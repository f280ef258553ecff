"""PostgreSQL behind the `Database` seam, for installations of several processes."""
