"""AdamW, through torch's function for it.

torch's optimizer classes import its compiler. That takes seconds, and on Linux it crashes a process that has opened a
window, as `gazekit start` has: the compiler's LLVM clashes with that of the graphics driver.
"""

import torch
from torch.optim.adamw import adamw

from gazekit.models.readout import Tensors

_PARTS = ("mean", "square", "steps")


class AdamW:
    def __init__(self, network: torch.nn.Module, weight_decay: float) -> None:
        self._weights = {name: values for name, values in network.named_parameters() if values.requires_grad}
        self._weight_decay = weight_decay
        self._state = {
            f"{part}.{name}": values.new_zeros(()) if part == "steps" else torch.zeros_like(values)
            for name, values in self._weights.items()
            for part in _PARTS
        }

    def step(self, loss: torch.Tensor, rate: float) -> None:
        """Weights that the loss does not depend on, such as an absent device's, stay exactly as they are."""
        loss.backward()  # type: ignore[no-untyped-call]
        gradients = {name: values.grad for name, values in self._weights.items() if values.grad is not None}
        means, squares, steps = ([self._state[f"{part}.{name}"] for name in gradients] for part in _PARTS)
        with torch.no_grad():
            adamw(
                [self._weights[name] for name in gradients],
                list(gradients.values()),
                means,
                squares,
                [],
                steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=self._weight_decay,
                eps=1e-8,
                maximize=False,
            )
        for values in self._weights.values():
            values.grad = None

    def tensors(self) -> Tensors:
        return {name: values.cpu().numpy() for name, values in self._state.items()}

    def load(self, tensors: Tensors) -> None:
        for name, values in self._state.items():
            values.copy_(torch.tensor(tensors[name]))
