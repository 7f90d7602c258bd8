"""Prometheus metrics: this API process's own, and the whole service's as Redis counts them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Gauge, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from workers.jobs.store import Census

BUCKETS = (0.002, 0.005, 0.02, 0.1, 0.5, 2, 5, 30, 300)


class Metrics:
    def __init__(self, bytes_in_flight: Callable[[], int]) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Gauge(
            "tangency_bytes_in_flight", "Bodies and tables being worked on.", registry=registry
        ).set_function(bytes_in_flight)
        self._requests = Histogram(
            "tangency_request_seconds",
            "Time to answer a request.",
            ["method", "route", "status"],
            buckets=BUCKETS,
            registry=registry,
        )

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).observe(seconds)

    def exposition(self, census: Census | None) -> bytes:
        """`census` is None while Redis is away."""
        return generate_latest(self._registry) + generate_latest(_Shared(census))


@dataclass
class _Shared:
    census: Census | None

    def collect(self) -> Iterator[Metric]:
        census = self.census
        yield GaugeMetricFamily("tangency_redis_up", "Whether Redis answers.", census is not None)
        if census is None:
            return
        for name, text, value in [
            ("workers", "Live worker processes.", census.workers),
            ("busy_workers", "Worker processes that hold a part.", census.busy_workers),
            ("unfinished_jobs", "Jobs queued or running.", census.unfinished_jobs),
            ("redis_used_bytes", "Memory that Redis uses.", census.used_bytes),
            ("redis_max_bytes", "Redis's memory limit, or 0 for none.", census.max_bytes),
        ]:
            yield GaugeMetricFamily(f"tangency_{name}", text, value)
        yield CounterMetricFamily("tangency_parts", "Parts computed.", census.totals.get("parts", 0))
        yield CounterMetricFamily(
            "tangency_lapsed_leases", "Parts taken back from lost workers.", census.totals.get("lapsed", 0)
        )
        ended = CounterMetricFamily("tangency_ended_jobs", "Jobs by how they ended.", labels=["status"])
        for status in ("succeeded", "failed", "cancelled"):
            ended.add_metric([status], census.totals.get(status, 0))
        yield ended
