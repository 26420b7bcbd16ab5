"""The folded network behind the interface that every backend runs."""

from torch import Tensor, nn

from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.model.folding import fold
from yolo_cr_ros.model.loading import build_network


class Deployed(nn.Module):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.network = fold(build_network(checkpoint))
        self.eval()

    def forward(self, grey: Tensor) -> tuple[Tensor, Tensor]:
        """uint8 (batch, 1, rows, columns) -> side logits and class logits."""
        outputs = self.network(grey.to(next(self.parameters()).dtype))
        return outputs.side_logits, outputs.class_logits
