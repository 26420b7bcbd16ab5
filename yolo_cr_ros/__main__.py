"""`python -m yolo_cr_ros` is `yolo-cr`, in the form that torchrun starts."""

from yolo_cr_ros.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
