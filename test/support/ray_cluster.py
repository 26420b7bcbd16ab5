"""A two-node Ray cluster on loopback. It prints its address, and ends when its input does."""

import sys

from yolo_cr_ros.fleet.ray_start import no_other_accelerators, offline

with offline():
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    for _ in range(2):
        cluster.add_node(num_cpus=1, num_gpus=0, resources=no_other_accelerators())
    print(cluster.address, flush=True)
    sys.stdin.read()
    cluster.shutdown()
