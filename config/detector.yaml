# Every parameter at its default. Copy this, keep what you change, and pass it as params_file:=.
# docs/node.md describes them. "/**" matches the node in any namespace.
/**:
  ros__parameters:
    checkpoint: edge
    dictionary: ""
    backend: auto
    threads: 0
    input_size: 640

    confidence: auto
    class_confidence: ""  # such as [person=0.2, car=0.4]; ROS cannot read an empty list
    classes: ""           # such as [person, car]
    iou: 0.5

    polarity: white_hot
    telemetry_rows_top: 0
    telemetry_rows_bottom: 0
    mask: ""
    freeze_timeout: 0.3

    camera_height: 0.0
    camera_pitch: 0.0
    airborne_classes: [light, sign]

    cameras: ""           # such as [front, rear]; then front.camera_height sets one camera's
    autostart: true
