"""A node that works as the common YOLO nodes do: bgr8, YOLOv8n in torch, messages box by box."""

import cv2
import rclpy
from cv_bridge import CvBridge
from peer_setup import YOLO
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose


def main() -> None:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, bridge = rclpy.create_node("peer"), CvBridge()
    model = YOLO(node.declare_parameter("model", "").value)
    publisher = node.create_publisher(Detection2DArray, "detections", 10)

    def detect(image: Image) -> None:
        # The two steps of cv_bridge's own conversion, which its wheel lacks.
        bgr = cv2.cvtColor(bridge.imgmsg_to_cv2(image), cv2.COLOR_GRAY2BGR)
        answer = Detection2DArray(header=image.header)
        for box in model.predict(bgr, imgsz=(512, 640), verbose=False)[0].boxes:
            detection, result = Detection2D(header=image.header), ObjectHypothesisWithPose()
            result.hypothesis.class_id = model.names[int(box.cls)]
            result.hypothesis.score = float(box.conf)
            shape, centre = detection.bbox, detection.bbox.center.position
            centre.x, centre.y, shape.size_x, shape.size_y = box.xywh[0].tolist()
            detection.results.append(result)
            answer.detections.append(detection)
        publisher.publish(answer)

    node.create_subscription(Image, "image", detect, 1)
    rclpy.spin(node)


if __name__ == "__main__":
    main()
