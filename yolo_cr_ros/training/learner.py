"""A network with its optimisers and weight average: everything that one step changes."""

import copy

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from yolo_cr_ros.model.architecture import ARCHITECTURES
from yolo_cr_ros.model.loading import dictionary_entries, weights_of
from yolo_cr_ros.model.network import Network
from yolo_cr_ros.model.storage import Arrays
from yolo_cr_ros.training.batches import Batch
from yolo_cr_ros.training.confounders import ClassMeans, pool_boxes
from yolo_cr_ros.training.hardware import Hardware
from yolo_cr_ros.training.loss import losses
from yolo_cr_ros.training.optimisers import make_optimisers, set_learning_rates
from yolo_cr_ros.training.recipe import Recipe

_LONGEST_AVERAGE_STEPS = 1000
_GRADIENT_LIMIT = 10.0


class Learner:
    def __init__(
        self, network: Network, recipe: Recipe, hardware: Hardware, learn_dictionary: bool
    ) -> None:
        self._recipe, self._hardware = recipe, hardware
        network.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.network = network.train()
        self.average = copy.deepcopy(network).requires_grad_(False)
        self._stateful = nn.ModuleDict({"network": network, "average": self.average})
        self._means = None
        if learn_dictionary:
            classes, width = dictionary_entries(network).shape
            self._means = ClassMeans(classes, width, memory=0.995).to(hardware.device)
            self._stateful["means"] = self._means
        self._optimisers = make_optimisers(network, recipe, hardware.dtype)
        self._forward: nn.Module = network
        if hardware.processes > 1:
            self._forward = DistributedDataParallel(network, broadcast_buffers=False)
        self._averaged = [
            (mean, live)
            for mean, live in zip(
                self.average.state_dict().values(), network.state_dict().values(), strict=True
            )
            if live.is_floating_point()
        ]

    def learn(self, batch: Batch, step: int, progress: float) -> dict[str, float]:
        """Take one step, and return the terms of the loss."""
        batch = batch.to(self._hardware.device)
        with self._hardware.autocast():
            outputs = self._forward(batch.grey.float().to(memory_format=torch.channels_last))
        terms = losses(outputs, batch, self._recipe)
        # SGD's published rate is for a loss summed over the batch.
        scale = self._recipe.batch if self._recipe.optimiser == "sgd" else 1
        self.network.zero_grad()
        (torch.stack(list(terms.values())).sum() * scale).backward()
        nn.utils.clip_grad_norm_(
            self.network.parameters(), _GRADIENT_LIMIT, error_if_nonfinite=True
        )
        set_learning_rates(self._optimisers, self._recipe, progress)
        for optimiser in self._optimisers:
            optimiser.step()

        with torch.no_grad():
            for mean, live in self._averaged:
                mean.lerp_(live, 1 / min(1 + step / 20, _LONGEST_AVERAGE_STEPS))
            if self._means:
                pooled = pool_boxes(
                    outputs.fine_features,
                    ARCHITECTURES["edge"].strides[0],
                    batch.canvases,
                    batch.xyxy,
                )
                self._means.add(pooled, batch.classes)
                self._means.update(dictionary_entries(self.network))
        return {name: term.item() for name, term in terms.items()}

    def state(self) -> Arrays:
        arrays = weights_of(self._stateful)
        for number, optimiser in enumerate(self._optimisers):
            for index, slots in optimiser.state_dict()["state"].items():
                for slot, tensor in slots.items():
                    arrays[f"optimiser/{number}/{index}/{slot}"] = tensor.cpu().numpy()
        return arrays

    def restore(self, arrays: Arrays) -> None:
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        self._stateful.load_state_dict({k: v for k, v in tensors.items() if "/" not in k})
        if self._means:
            self._means.update(dictionary_entries(self.network))
        states = [optimiser.state_dict() for optimiser in self._optimisers]
        for name, tensor in tensors.items():
            if "/" in name:
                _, number, index, slot = name.split("/")
                parameters = [
                    p for g in self._optimisers[int(number)].param_groups for p in g["params"]
                ]
                parameter = parameters[int(index)]
                if tensor.shape == parameter.shape:  # fused Adam needs the parameter's own layout
                    tensor = torch.empty_like(parameter).copy_(tensor)
                states[int(number)]["state"].setdefault(int(index), {})[slot] = tensor
        for optimiser, state in zip(self._optimisers, states, strict=True):
            optimiser.load_state_dict(state)
