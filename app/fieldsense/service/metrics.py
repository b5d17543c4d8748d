"""Prometheus metrics. With several workers they are kept in shared files, so that they add up."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily, Metric

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_ANSWERS, _UNKNOWN = "fieldsense_answers", "fieldsense_unknown_answers"
_LATENCY_BUCKETS_S = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)
_RATIO_BUCKETS = (0.5, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2)
_COVERAGE_BUCKETS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 1)


class Metrics:
    """No label's value comes from a caller, so the number of series is bounded."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()

        def metric(kind: Any, name: str, meaning: str, *labels: str, **more: Any) -> Any:
            return cache(kind(f"fieldsense_{name}", meaning, labels, registry=self._registry, **more).labels)

        self._requests = metric(Counter, "requests", "Requests answered.", "route", "status")
        self._latency = metric(
            Histogram,
            "request_seconds",
            "Time from a request's start to its reply.",
            "route",
            buckets=_LATENCY_BUCKETS_S,
        )
        self.queue = metric(
            Gauge, "queue_jobs", "Jobs running or waiting.", "lane", multiprocess_mode="livesum"
        )
        self._answers = metric(Counter, "answers", "Files answered.", "model")
        self._unknown = metric(Counter, "unknown_answers", "Files answered as unknown.", "model")
        self._windows = metric(Counter, "scan_windows", "Windows of scanned sound.", "model", "verdict")
        self._detections = metric(Counter, "scan_detections", "Detections in scanned sound.", "model")
        self._pixels = metric(Counter, "scan_pixels", "Pixels of scanned seabed.", "model", "verdict")
        self._forecasts = metric(Counter, "forecasts", "Forecast replies.", "model", "basis")
        self._alerts = metric(Counter, "forecast_alerts", "Forecast replies with an alert.", "model")
        self._ratio = metric(
            Histogram,
            "backtest_ratio",
            "One step's RMSE over that of persistence.",
            "model",
            buckets=_RATIO_BUCKETS,
        )
        self._coverage = metric(
            Histogram,
            "backtest_coverage",
            "The share of readings in their 90 % interval.",
            "model",
            buckets=_COVERAGE_BUCKETS,
        )

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        self._latency(route).observe(seconds)

    def count_answer(self, model: str, reply: Mapping[str, Any]) -> None:
        self._answers(model).inc()
        # Looking a series up makes it appear at 0, so that its first increase shows in a rate.
        unknown = self._unknown(model)
        if reply.get("reason") is not None:
            unknown.inc()
        if forecasts := reply.get("forecasts"):
            self._forecasts(model, forecasts[0]["basis"]).inc()
            alerts = self._alerts(model)
            if reply["alerts"]:
                alerts.inc()
            for score in reply["backtest"]:
                if score["steps"] == 1:
                    self._coverage(model).observe(score["coverage"])
                    if score["ratio"] is not None:
                        self._ratio(model).observe(score["ratio"])

    def count_scan(self, model: str, labels: Sequence[str], reply: Mapping[str, Any]) -> None:
        if windows := reply.get("windows"):
            silent, unknown = windows["silent"], windows["unknown"]
            counts = {"silent": silent, "unknown": unknown, "known": windows["total"] - silent - unknown}
            for verdict, count in counts.items():
                self._windows(model, verdict).inc(count)
            self._detections(model).inc(len(reply["detections"]))
        for entry in reply.get("classes", ()):
            self._pixels(model, "known" if entry["label"] in labels else "unknown").inc(entry["pixels"])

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
