# The defaults, and examples of the lists. Pass your own copy as params_file:=.
# docs/node.md describes them. "/**" matches the node in any namespace.
/**:
  ros__parameters:
    checkpoint: edge
    dictionary: ""
    backend: auto
    threads: 0
    input_size: 0

    confidence: auto
    # class_confidence: [person=0.2, car=0.4]
    # classes: [person, car]
    iou: 0.5

    polarity: white_hot
    telemetry_rows_top: 0
    telemetry_rows_bottom: 0
    crop_top: 0
    crop_bottom: 0
    crop_left: 0
    crop_right: 0
    rotation: 0
    mask: ""
    freeze_timeout: 0.3

    camera_height: 0.0
    camera_pitch: 0.0
    target_frame: base_link
    airborne_classes: [light, sign]

    # cameras: [front, rear]
    # front.camera_height: 1.6
    autostart: true
