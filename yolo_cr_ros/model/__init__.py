"""YOLOv7-tiny-CR and its files. `shape`, `checkpoint` and `dictionary` work without torch."""
