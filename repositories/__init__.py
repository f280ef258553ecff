"""All SQL, record types, migrations and caches. `storage.Storage` is the way in."""
