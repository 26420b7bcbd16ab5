"""The loss against a teacher, which sees the same canvases and answers at every point.

Its scores stand in for labels wherever there are none: on unlabelled frames, and for the classes
that a data set does not label.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model.architecture import Architecture
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.model.network import NetworkOutputs
from yolo_cr_ros.training.hardware import Hardware
from yolo_cr_ros.training.loss import LEAST_QUALITY_A_CANVAS
from yolo_cr_ros.training.recipe import Recipe
from yolo_cr_ros.training.teacher import open_teacher

_OBJECT_POINT_SHARE = 1 / 12  # boxes are compared at the teacher's best points only


class DistillationLoss(nn.Module):
    teacher_columns: Tensor  # where each has the classes that they share
    student_columns: Tensor

    def __init__(
        self,
        teacher: Checkpoint,
        student: Architecture,
        student_classes: Sequence[str],
        recipe: Recipe,
        hardware: Hardware,
    ) -> None:
        super().__init__()
        theirs = teacher.architecture
        if (theirs.strides, theirs.side_bins) != (student.strides, student.side_bins):
            raise InputError("the teacher has other strides or side bins than the student")
        self._recipe = recipe
        self._hardware = hardware
        self._bins = len(student.side_bins)
        self.teacher = open_teacher(teacher, hardware, recipe.tiling.canvas)
        teacher_classes = [canonical(name) for name in teacher.classes]
        shared = [name for name in teacher_classes if name in student_classes]
        for owner, classes in (("teacher", teacher_classes), ("student", student_classes)):
            columns = torch.tensor([classes.index(name) for name in shared])
            self.register_buffer(f"{owner}_columns", columns, persistent=False)
        # The student has other channels, so it only has to hold the teacher's in some mixture.
        self.adapters = nn.ModuleList(
            nn.Conv2d(own, other, 1) for own, other in zip(student.neck, theirs.neck, strict=True)
        )
        for parameter in self.adapters.parameters():
            nn.init.zeros_(parameter)

    def forward(
        self, student: NetworkOutputs, grey: Tensor, weights: Tensor | None = None
    ) -> dict[str, Tensor]:
        """The weighted terms, by name. `weights` has the shape of the student's class logits."""
        with torch.no_grad():
            teacher = self.teacher(grey)
        scores = teacher.class_logits.index_select(2, self.teacher_columns).float().sigmoid()
        best_scores, points = scores.amax(2).topk(int(scores.shape[1] * _OBJECT_POINT_SHARE))
        total = best_scores.sum().clamp(min=LEAST_QUALITY_A_CANVAS * len(grey))

        logits = student.class_logits.index_select(2, self.student_columns).float()
        if weights is not None:
            weights = weights.index_select(2, self.student_columns)
        class_loss = F.binary_cross_entropy_with_logits(logits, scores, weights, reduction="sum")
        divergence = F.kl_div(
            self._log_odds(student.side_logits, points),
            self._log_odds(teacher.side_logits, points),
            reduction="none",
            log_target=True,
        )
        side_loss = (divergence.sum(3).mean(2) * best_scores).sum()
        recipe = self._recipe
        return {
            "teacher's class": recipe.teacher_class_weight * class_loss / total,
            "teacher's side": recipe.teacher_side_weight * side_loss / total,
            "teacher's feature": recipe.teacher_feature_weight
            * self._feature_loss(student.pyramid, teacher.pyramid),
        }

    def _log_odds(self, side_logits: Tensor, points: Tensor) -> Tensor:
        """(canvases, chosen points, 4, bins)"""
        chosen = side_logits.gather(1, points[..., None].expand(-1, -1, side_logits.shape[2]))
        return chosen.float().unflatten(2, (4, self._bins)).log_softmax(3)

    def _feature_loss(self, own: list[Tensor], theirs: list[Tensor]) -> Tensor:
        """The share of the teacher's variance, channel by channel, that the student misses."""
        errors = []
        for adapter, level, target in zip(self.adapters, own, theirs, strict=True):
            standardised = F.batch_norm(target, None, None, training=True, eps=1e-2)
            with self._hardware.autocast():
                guess = adapter(level)
            errors.append(F.mse_loss(guess, standardised.to(guess.dtype)).float())
        return torch.stack(errors).mean()
