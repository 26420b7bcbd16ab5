"""Asks for every message, reliably. Once it is stopped, it acknowledges none."""

import rclpy
from rclpy.qos import HistoryPolicy, QoSProfile
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

rclpy.init()
node = rclpy.create_node("greedy_subscriber")
for message_type, topic in ((Image, "overlay"), (Detection2DArray, "detections")):
    node.create_subscription(
        message_type,
        topic,
        lambda _, topic=topic: print(f"subscriber heard {topic}", flush=True),
        QoSProfile(history=HistoryPolicy.KEEP_ALL),
    )
rclpy.spin(node)
