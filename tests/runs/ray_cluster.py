"""A real Ray cluster of two nodes that stays on this machine.

It prints its address, kills the second node at a line of input, and ends with its input.
"""

import os
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

ENVIRONMENT = {
    # Despite its name, this keeps Ray on the loopback interface on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_raylet_start_wait_time_s": "240",  # For a busy machine.
    "RAY_agent_register_timeout_ms": "240000",
    "RAY_AUTH_MODE": "token",
}


def agent_ports():
    """Left to choose them, a node gives up if its agents take 15 s to start."""
    names = ("metrics_agent", "metrics_export", "dashboard_agent_listen", "runtime_env_agent")
    with ExitStack() as held:
        free = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        return {f"{name}_port": s.getsockname()[1] for name, s in zip(names, free, strict=True)}


if __name__ == "__main__":
    os.environ.update(ENVIRONMENT, HOME=str(Path.cwd()))
    # Without this file Ray asks the cloud providers' metadata servers where it is, even with
    # usage reporting off. A cluster from `ray start` would also report that reporting is off.
    Path("ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    from ray.cluster_utils import Cluster

    node = {
        "node_ip_address": "127.0.0.1",
        "num_cpus": 1,
        "num_gpus": 0,
        "resources": {"TPU": 0},  # Or Ray may ask a metadata server about those too.
        "object_store_memory": 100 << 20,
    }
    cluster = Cluster()
    cluster.add_node(**node, **agent_ports(), include_dashboard=False)
    second = cluster.add_node(**node, **agent_ports())
    print(cluster.address, flush=True)
    for _ in sys.stdin:
        cluster.remove_node(second, allow_graceful=False)
        print("killed", flush=True)
    cluster.shutdown()
