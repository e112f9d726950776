"""A real Ray cluster that stays on this machine. Prints its address, and ends with its input."""

import os
import sys
from pathlib import Path

ENVIRONMENT = {
    # Despite its name, this keeps Ray on the loopback interface on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
}

if __name__ == "__main__":
    os.environ.update(ENVIRONMENT, HOME=str(Path.cwd()))
    # Without this file Ray asks the cloud providers' metadata servers where it is, even with
    # usage reporting off. A cluster from `ray start` would also report that reporting is off.
    Path("ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    import ray

    cluster = ray.init(
        address="local",
        num_cpus=2,
        num_gpus=0,
        resources={"TPU": 0},
        include_dashboard=False,
        object_store_memory=100 << 20,
        log_to_driver=False,
    )
    print(cluster.address_info["gcs_address"], flush=True)
    sys.stdin.read()
    ray.shutdown()
