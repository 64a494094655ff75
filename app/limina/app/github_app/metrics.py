"""What the App tells Prometheus. No label names a repository."""

from prometheus_client import Counter, Gauge, Histogram

DELIVERIES = Counter("limina_webhook_deliveries", "Webhook deliveries", ["outcome"])
TASKS = Counter("limina_app_tasks", "Syncs and sweeps that ended", ["backlog", "outcome"])
TASK_SECONDS = Histogram("limina_app_task_seconds", "How long a sync or a sweep took", ["backlog"])
BACKLOG = Gauge("limina_app_backlog", "Tasks that wait or run", ["backlog", "state"])
CACHE_BYTES = Gauge("limina_app_cache_bytes", "The size of the mission branches that syncs keep on disk")
