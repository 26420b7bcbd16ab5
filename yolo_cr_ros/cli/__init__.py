"""The `yolo-cr` command. Each module adds its options, and imports its work only when run."""
