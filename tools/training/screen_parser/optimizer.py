"""Muon for convolution kernels; `torch.optim.Muon` accepts only matrices, and computes in bfloat16 on the CPU too."""

from collections.abc import Iterable

import torch
from torch import Tensor

NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 5


def orthogonalize_matrix(matrix: Tensor) -> Tensor:
    """Return an approximation of the nearest semi-orthogonal matrix."""
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class ConvolutionMuon(torch.optim.Optimizer):
    """Nesterov momentum with orthogonalized updates, scaled to the magnitude of AdamW's."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float, momentum: float = 0.92) -> None:
        super().__init__(parameters, {"lr": 0.0, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for parameter in group["params"]:
                gradient = parameter.grad.reshape(len(parameter), -1)
                if parameter not in self.state:
                    self.state[parameter]["velocity"] = torch.zeros_like(gradient)
                velocity = self.state[parameter]["velocity"].lerp_(gradient, 1 - group["momentum"])
                update = orthogonalize_matrix(gradient.lerp(velocity, group["momentum"]))
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.add_(update.view(parameter.shape), alpha=-0.2 * group["lr"] * max(update.shape) ** 0.5)
