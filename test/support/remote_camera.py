"""A best-effort 16-bit camera on DDS's default settings, which insists on its answers."""

import sys
from pathlib import Path

import rclpy
from samples import street_frames
from vehicle import BEST_EFFORT, Vehicle, labels

rclpy.init()
vehicle = Vehicle(Path(sys.argv[2]), namespace=sys.argv[1])
camera = vehicle.camera([each.image for each in street_frames(10)], qos=BEST_EFFORT).connect()
for _ in range(10):
    assert "person" in labels(camera.ask())
vehicle.close()
print("ten frames answered across the cable")
