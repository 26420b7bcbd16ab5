"""YOLOv7-tiny-CR and its files. `architecture`, `checkpoint` and `dictionary` need no torch."""
