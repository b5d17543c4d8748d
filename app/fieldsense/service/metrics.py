"""Prometheus metrics. With several workers they are kept in shared files, so that they add up."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_LATENCY_BUCKETS_S = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        requests = Counter(
            "fieldsense_requests", "Requests answered.", ["route", "status"], registry=self._registry
        )
        latency = Histogram(
            "fieldsense_request_seconds",
            "Time from a request's start to its reply.",
            ["route"],
            buckets=_LATENCY_BUCKETS_S,
            registry=self._registry,
        )
        answers = Counter("fieldsense_answers", "Files answered.", ["model"], registry=self._registry)
        unknown = Counter(
            "fieldsense_unknown_answers", "Files answered as unknown.", ["model"], registry=self._registry
        )
        self.queue = Gauge(
            "fieldsense_queue_jobs",
            "Jobs that are running or waiting.",
            ["lane"],
            multiprocess_mode="livesum",
            registry=self._registry,
        )
        self._requests, self._latency = cache(requests.labels), cache(latency.labels)
        self._answers, self._unknown = cache(answers.labels), cache(unknown.labels)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        self._latency(route).observe(seconds)

    def count_answer(self, model: str, *, unknown: bool) -> None:
        self._answers(model).inc()
        self._unknown(model).inc(unknown)

    def exposition(self) -> bytes:
        if SHARED_FOLDER_VARIABLE not in os.environ:
            return generate_latest(self._registry)
        shared = CollectorRegistry()
        multiprocess.MultiProcessCollector(shared)  # type: ignore[no-untyped-call]
        return generate_latest(shared)
