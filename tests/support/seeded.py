"""Hypothesis's settings: the same examples on every run, and no verdict that depends on the machine's speed."""

from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.support.tiers import RUNS_SLOW_TESTS

if not RUNS_SLOW_TESTS:  # Hypothesis would parse all of Kith for literals to try, which takes longer than the tests
    providers._get_local_constants = providers.Constants


def seeded(examples=200, **more):
    """Without SLOW_TESTS, a fifth of the examples are tried."""
    count = examples if RUNS_SLOW_TESTS else examples // 5
    return settings(
        derandomize=True, max_examples=count, deadline=None, suppress_health_check=[HealthCheck.too_slow], **more
    )
