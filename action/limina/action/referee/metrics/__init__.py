"""Reads metrics from what evaluators already print."""

from limina.action.referee.metrics.reading import Metric, MetricError, Reading, read_metrics

__all__ = ["Metric", "MetricError", "Reading", "read_metrics"]
