"""A seeded soak: real processes under traffic and faults, on loopback. `docs/internals/performance.md` has the method."""
