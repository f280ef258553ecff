"""Collects the metrics that Prometheus scrapes. No label names a group or a person."""

from bot.chat.generation.run import Outcome
from repositories.records import TurnState
from repositories.spending.records import DOLLAR
from repositories.spending.totals import SpendingTotals, overall

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
STAGE_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class PrometheusMetrics:
    """Counts turns and times their stages, and renders them with queue depths and spending for `/metrics`."""

    def __init__(self) -> None:
        from prometheus_client import (
            CollectorRegistry,
            Counter,
            Gauge,
            Histogram,
            ProcessCollector,
            disable_created_metrics,
        )

        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._turns = Counter("kith_turns", "Turns, by how they ended.", ["outcome"], registry=registry)
        self._stages = Histogram(
            "kith_stage_seconds", "A turn's time in each stage.", ["stage"], registry=registry, buckets=STAGE_BUCKETS
        )
        self._queues = Gauge("kith_queue_depth", "What waits on disk.", ["queue"], registry=registry)
        self._tokens = Counter("kith_tokens", "Tokens this month.", ["kind"], registry=registry)
        self._cost = Counter("kith_cost_dollars", "What this month has cost.", ["purpose"], registry=registry)
        for ending in (TurnState.DONE, TurnState.SILENT, TurnState.STOPPED, TurnState.FAILED):
            self._turns.labels(ending)

    async def count_turn(self, outcome: Outcome) -> None:
        self._turns.labels(outcome.draft.ending).inc()
        for stage, milliseconds in outcome.turn.stopwatch.stop().items():
            self._stages.labels(stage).observe(milliseconds / 1000)

    def render(self, queue_depths: dict[str, int], month_by_purpose: SpendingTotals) -> bytes:
        """The body of `/metrics`.

        Spending comes from the ledger, so it includes background work and other processes.
        """
        from prometheus_client import generate_latest

        for queue, depth in queue_depths.items():
            self._queues.labels(queue).set(depth)
        month = overall(month_by_purpose)
        prompt = month.tokens - month.completion_tokens
        self._tokens.clear()
        for kind, count in {
            "prompt": prompt,
            "completion": month.completion_tokens,
            "cached": month.cached_tokens,
        }.items():
            self._tokens.labels(kind).inc(count)
        self._cost.clear()
        for purpose, figures in month_by_purpose.items():
            self._cost.labels(purpose).inc(figures.cost / DOLLAR)
        return generate_latest(self._registry)
