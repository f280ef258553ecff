"""A seeded soak: real processes under traffic and faults, on loopback. `docs/reliability.md` has the method."""
