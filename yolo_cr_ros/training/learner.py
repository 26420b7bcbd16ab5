"""A network with its optimisers and weight average: everything that one step changes."""

import copy

import torch
from torch import Tensor, nn

from yolo_cr_ros.model.backbones import ResNetBackbone
from yolo_cr_ros.model.loading import dictionary_entries, weights_of
from yolo_cr_ros.model.network import Network, NetworkOutputs
from yolo_cr_ros.model.storage import Arrays
from yolo_cr_ros.training.anchor import Anchor, move_towards
from yolo_cr_ros.training.box_ops import is_real
from yolo_cr_ros.training.confounders import ClassMeans, pool_boxes
from yolo_cr_ros.training.distillation import DistillationLoss
from yolo_cr_ros.training.hardware import Hardware
from yolo_cr_ros.training.loader import Batch
from yolo_cr_ros.training.loss import DetectionLoss
from yolo_cr_ros.training.optimisers import make_optimisers, set_learning_rates
from yolo_cr_ros.training.recipe import Recipe
from yolo_cr_ros.training.replay import ReplayedStep, Step, on_device, pinned

_AVERAGED_SHARE = 1 / 20  # of the steps so far, until the recipe's limit


class Learner:
    def __init__(
        self,
        network: Network,
        recipe: Recipe,
        hardware: Hardware,
        learn_dictionary: bool,
        distillation: DistillationLoss | None = None,
        parents_classes: int | None = None,
    ) -> None:
        """`parents_classes` makes it a fine-tune, whose first so many classes are inherited."""
        self._recipe = recipe
        self._hardware = hardware
        self._loss = DetectionLoss(network.architecture, recipe).to(hardware.device)
        self._distillation = distillation
        self._model = nn.ModuleList([network, distillation] if distillation else [network])
        self._model.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._anchor = Anchor(network, parents_classes) if parents_classes else None
        self.network = network.train(not self._anchor)  # eval keeps the batch norms' statistics
        if isinstance(network.backbone, ResNetBackbone):
            _freeze_early_layers(network.backbone)
        self._parameters = [p for p in self._model.parameters() if p.requires_grad]
        self._optimisers = make_optimisers(self._model, recipe, hardware.dtype)

        self.average = copy.deepcopy(network).requires_grad_(False)
        self._live_weights = _float_tensors(network)
        self._mean_weights = _float_tensors(self.average)
        self._average_rate = torch.ones((), device=hardware.device)

        self._stateful = nn.ModuleDict({"network": network, "average": self.average})
        if distillation:
            self._stateful["adapters"] = distillation.adapters
        self._means = None
        if learn_dictionary:
            classes, width = dictionary_entries(network).shape
            self._means = ClassMeans(classes, width, recipe.dictionary_memory).to(hardware.device)
            self._stateful["means"] = self._means

        self.term_names: list[str] = []
        self._replayed = hardware.device.type == "cuda" and hardware.processes == 1
        self._run: Step = ReplayedStep(self._step) if self._replayed else self._step

    def compile(self) -> None:
        """Fuse the networks' small operations. The first step then takes minutes."""
        self.network.compile(dynamic=False)
        if self._distillation:
            self._distillation.teacher.compile(dynamic=False)

    def stage(self, batch: Batch) -> Batch:
        """The loader's arrays as the tensors that `learn` takes."""
        return pinned(batch) if self._replayed else on_device(batch, self._hardware.device)

    def learn(self, batch: Batch, step: int, progress: float) -> Tensor:
        """Start one step. Reading the result, the loss's `term_names`, waits for its end."""
        set_learning_rates(self._optimisers, self._recipe, progress)
        self._average_rate.fill_(1 / min(1 + step * _AVERAGED_SHARE, self._recipe.average_steps))
        return self._run(batch)

    def state(self) -> Arrays:
        arrays = weights_of(self._stateful)
        for number, optimiser in enumerate(self._optimisers):
            for index, slots in optimiser.state_dict()["state"].items():
                for slot, tensor in slots.items():
                    arrays[f"optimiser/{number}/{index}/{slot}"] = tensor.cpu().numpy()
        return arrays

    def restore(self, arrays: Arrays) -> None:
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        # Not strict: a fine-tune's state of format 1 has other helpers beside its networks.
        weights = {name: tensor for name, tensor in tensors.items() if "/" not in name}
        self._stateful.load_state_dict(weights, strict=False)
        if self._means:
            self._means.update(dictionary_entries(self.network))
        for name, tensor in tensors.items():
            if "/" not in name:
                continue
            _, number, index, slot = name.split("/")
            optimiser = self._optimisers[int(number)]
            parameter = [p for group in optimiser.param_groups for p in group["params"]][int(index)]
            if tensor.shape == parameter.shape:  # fused optimisers need the parameter's own layout
                tensor = torch.empty_like(parameter).copy_(tensor)
            optimiser.state[parameter][slot] = tensor.to(parameter.device)

    def _step(self, batch: Batch) -> Tensor:
        grey = batch.grey.float().to(memory_format=torch.channels_last)
        with self._hardware.autocast():
            outputs = self.network(grey)
        terms = self._loss(outputs, batch)
        if self._distillation:
            # A parent only fills in what is unlabelled. On the rest, it is to be bettered.
            weights = 1 - self._loss.absence_at_points(batch) if self._anchor else None
            terms |= self._distillation(outputs, grey, weights)
        self.term_names = list(terms)
        losses = torch.stack(list(terms.values()))

        # SGD's published rate is for a loss summed over the batch.
        scale = self._recipe.batch if self._recipe.optimiser == "sgd" else 1
        self._model.zero_grad()
        (losses.sum() * scale).backward()
        self._hardware.average([p.grad for p in self._parameters if p.grad is not None])
        nn.utils.clip_grad_norm_(self._parameters, self._recipe.gradient_limit)
        for optimiser in self._optimisers:
            optimiser.step()

        with torch.no_grad():
            if self._anchor:
                rate = self._optimisers[0].param_groups[0]["lr"]
                self._anchor.pull(rate * self._recipe.fine_tuning.pull_to_parent)
            move_towards(self._mean_weights, self._live_weights, self._average_rate)
            self._update_dictionary(outputs, batch)
        losses = losses.detach()
        self._hardware.average([losses])
        return losses

    def _update_dictionary(self, outputs: NetworkOutputs, batch: Batch) -> None:
        if self._means is None:
            return
        stride = self.network.architecture.strides[0]
        pooled = pool_boxes(outputs.fine_features, stride, batch.canvases, batch.xyxy)
        self._means.add(pooled, batch.classes, is_real(batch.xyxy))
        self._hardware.average([self._means.sums, self._means.counts])
        self._means.update(dictionary_entries(self.network))


def _freeze_early_layers(backbone: ResNetBackbone) -> None:
    """They hold edges and textures, which need no change, and would be a third of the time."""
    backbone.stem.requires_grad_(False)
    backbone.stage2.requires_grad_(False)
    for name, parameter in backbone.named_parameters():
        if name.endswith("conv.bias"):
            parameter.requires_grad_(False)


def _float_tensors(network: Network) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
