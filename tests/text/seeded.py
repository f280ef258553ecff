from hypothesis import HealthCheck, settings

# The same examples on every run, and no verdict that depends on the machine's speed.
seeded = settings(derandomize=True, max_examples=200, deadline=None, suppress_health_check=[HealthCheck.too_slow])
