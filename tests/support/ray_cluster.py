"""A Ray cluster for tests: a head and workers in separate processes, on loopback only."""

import os
import secrets
from unittest.mock import patch

# Ray reads these as it is imported.
os.environ |= {
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(),
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Use loopback; do not probe external routes.
}


class Cluster:
    def __init__(self, home_directory):
        from ray import cluster_utils

        # Without this file the head queries cloud metadata services.
        (home_directory / "ray_bootstrap_config.yaml").write_text("{}")
        self._environment = {
            "HOME": str(home_directory),
            "RES_OPTIONS": "attempts:0",
        }  # Disable DNS.
        self._nodes = cluster_utils.Cluster()
        self._workers = []
        health_checks = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 0}
        self._add_node(
            num_cpus=0, include_dashboard=False, no_monitor=True, _system_config=health_checks
        )
        self.address = self._nodes.address

    def add_worker(self):
        self._workers.append(self._add_node(num_cpus=1))

    def kill_worker(self):
        """Kill the newest worker without a graceful shutdown."""
        self._nodes.remove_node(self._workers.pop(), allow_graceful=False)

    def stop(self):
        import ray

        ray.shutdown()
        self._nodes.shutdown()

    def _add_node(self, **options):
        with patch.dict(os.environ, self._environment):
            return self._nodes.add_node(object_store_memory=300_000_000, **options)
