"""Prometheus metrics. With several workers they are kept in shared files, so that they add up."""

import os
from collections.abc import Iterable, Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily, Metric

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_ANSWERS, _UNKNOWN = "fieldsense_answers", "fieldsense_unknown_answers"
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
        answers = Counter(_ANSWERS, "Files answered.", ["model"], registry=self._registry)
        unknown = Counter(_UNKNOWN, "Files answered as unknown.", ["model"], registry=self._registry)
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
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        families: Iterable[Metric] = self._registry.collect()
        if SHARED_FOLDER_VARIABLE in os.environ:
            families = multiprocess.MultiProcessCollector(None).collect()  # type: ignore[no-untyped-call]
        totals = {}
        for family in families:
            # The times of creation would be there with one worker, and not with several.
            family.samples = [sample for sample in family.samples if not sample.name.endswith("_created")]
            if family.name in (_ANSWERS, _UNKNOWN):
                totals[family.name] = {sample.labels["model"]: sample.value for sample in family.samples}
            yield family
        share = GaugeMetricFamily(
            "fieldsense_unknown_share", "The share of unknown answers since the start.", labels=["model"]
        )
        for model, answers in totals.get(_ANSWERS, {}).items():
            share.add_metric([model], totals.get(_UNKNOWN, {}).get(model, 0) / max(answers, 1))
        yield share
