"""Times each checkpoint on each CPU runtime: python benchmarks/runtimes.py FLIR_V2"""

from frames import Frames
from timing import Contender, median_milliseconds, options

from yolo_cr_ros import Detector
from yolo_cr_ros.cli.benchmark import eager_detector
from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.evaluation.scoring import score_frames
from yolo_cr_ros.model.checkpoint import SHIPPED_NAMES
from yolo_cr_ros.settings import ModelSettings


def main() -> None:
    parser = options(__doc__, SHIPPED_NAMES)
    parser.add_argument("--score", action="store_true", help="Give each one's core AP50 too.")
    arguments = parser.parse_args()
    stills = Frames(arguments.flir).stills
    for name in arguments.only:
        detectors = {each: Detector(name, backend=each) for each in ("openvino", "onnxruntime")}
        detectors["eager"] = eager_detector(ModelSettings(name))
        frames = stills if name == "edge" else stills[:3]
        contenders: dict[str, Contender] = {key: (each, frames) for key, each in detectors.items()}
        times = median_milliseconds(contenders, 1 if arguments.quick else 5)
        for runtime, milliseconds in times.items():
            line = f"{name}, {runtime}: {milliseconds:.1f} ms, {times['eager'] / milliseconds:.2f}x"
            if arguments.score:
                labelled = read_dataset([arguments.flir], "val").frames
                line += f", core AP50 {score_frames(detectors[runtime], labelled)['core_ap50']:.1f}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
