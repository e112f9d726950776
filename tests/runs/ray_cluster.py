"""A real Ray cluster of two nodes that stays on this machine.

It prints its address, kills the second node at a line of input, and ends with its input.
"""

import os
import sys
from pathlib import Path

ENVIRONMENT = {
    # Despite its name, this keeps Ray on the loopback interface on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_raylet_start_wait_time_s": "240",  # For a busy machine.
    "RAY_agent_register_timeout_ms": "240000",
    "RAY_AUTH_MODE": "token",
}


if __name__ == "__main__":
    os.environ.update(ENVIRONMENT, HOME=str(Path.cwd()))
    # Without this file Ray asks the cloud providers' metadata servers where it is, even with
    # usage reporting off. A cluster from `ray start` would also report that reporting is off.
    Path("ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    from ray.cluster_utils import Cluster

    node = {
        "node_ip_address": "127.0.0.1",
        "include_log_monitor": False,
        "num_cpus": 1,
        "num_gpus": 0,
        "resources": {"TPU": 0},  # Or Ray may ask a metadata server about those too.
        "object_store_memory": 100 << 20,
    }
    cluster = Cluster()
    cluster.add_node(**node, include_dashboard=False, no_monitor=True)
    second = cluster.add_node(**node)
    print(cluster.address, flush=True)
    for _ in sys.stdin:
        cluster.remove_node(second, allow_graceful=False)
        print("killed", flush=True)
    cluster.shutdown()
