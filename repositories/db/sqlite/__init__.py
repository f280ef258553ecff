"""The SQLite engine: a WAL file on aiosqlite, with one writer that commits in batches and a few readers.

Each aiosqlite call is a hop to a thread and back, which costs more than most statements. So writes that wait together
share one transaction, and a read runs on the event loop unless it turns out to be slow.
"""
