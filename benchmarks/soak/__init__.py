"""A seeded soak: real processes under traffic and faults, on loopback. See `docs/internals/performance.md`."""
