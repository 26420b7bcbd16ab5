"""Moves weights between a `Checkpoint` and a torch `Network`."""

import torch
from torch import Tensor, nn

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.model.network import Network
from yolo_cr_ros.model.storage import Arrays


def build_network(checkpoint: Checkpoint) -> Network:
    network = Network(checkpoint.architecture, len(checkpoint.classes))
    try:
        network.load_state_dict({k: torch.tensor(v) for k, v in checkpoint.weights.items()})
    except RuntimeError as error:
        reason = str(error).splitlines()[1].strip()[:200]
        raise InputError(f"the checkpoint's weights do not fit its shape: {reason}") from None
    if checkpoint.dictionary:
        dictionary_entries(network).copy_(torch.tensor(checkpoint.dictionary.entries))
    return network.eval()


def dictionary_entries(network: Network) -> Tensor:
    return network.get_buffer("intervention.expected_confounder.entries")


def weights_of(module: nn.Module) -> Arrays:
    return {name: tensor.cpu().numpy().copy() for name, tensor in module.state_dict().items()}
