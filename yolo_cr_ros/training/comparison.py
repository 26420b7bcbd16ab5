"""What a fine-tune gained and lost, on the frames that it did not train on."""

from yolo_cr_ros.datasets.frames import Frame
from yolo_cr_ros.detector import Detector
from yolo_cr_ros.evaluation.scoring import score_frames
from yolo_cr_ros.model.checkpoint import Checkpoint

_FIGURES = {"ap50": "AP50", "precision": "precision", "recall": "recall"}


def before_and_after(parent: Checkpoint, tuned: Checkpoint, held_out: list[Frame]) -> str:
    before = score_frames(Detector(parent), held_out)["classes"]
    after = score_frames(Detector(tuned), held_out)["classes"]
    lines = [f"on the {len(held_out)} held-out frames, before -> after:"]
    for name, figures in after.items():
        if not figures["boxes"]:
            continue
        changes = [
            f"{title} {_percent(before.get(name, {}).get(key))} -> {_percent(figures[key])}"
            for key, title in _FIGURES.items()
        ]
        lines.append(f"  {name}, {figures['boxes']} boxes: {', '.join(changes)}")
    return "\n".join(lines)


def _percent(figure: float | None) -> str:
    return "none" if figure is None else f"{figure:.1f}"
