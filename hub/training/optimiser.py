"""A recipe's optimiser and learning-rate schedule, with a state that fits a safetensors file."""

import torch
from torch import Tensor, nn

from models.recipe import Recipe

_WARM_UP, _DECAY = 0.02, 0.7
_PATIENCE = 2


class Optimiser:
    """Steps a network's parameters at the rate that the recipe gives for each moment of the budget."""

    def __init__(self, network: nn.Module, recipe: Recipe, scale_gradients: bool) -> None:
        self.recipe = recipe
        self.parameters = list(network.parameters())
        matrices = [value for value in self.parameters if recipe.optimizer == "muon" and _is_hidden_matrix(value)]
        others = [value for value in self.parameters if not any(value is matrix for matrix in matrices)]
        groups = [
            {"params": [value for value in others if value.ndim > 1], "weight_decay": recipe.weight_decay},
            {"params": [value for value in others if value.ndim <= 1], "weight_decay": 0.0},
        ]
        self.parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, foreach=True)]
        if matrices:
            self.parts.append(
                torch.optim.Muon(matrices, weight_decay=recipe.weight_decay, adjust_lr_fn="match_rms_adamw")
            )
        self.scaler = torch.amp.GradScaler(enabled=scale_gradients)

    def rate(self, spent: float, scores: list[float]) -> float:
        """The learning rate once the share `spent` of the budget is gone, after validations with these scores."""
        if self.recipe.schedule == "decay":
            return self.recipe.learning_rate * max(0.01, min(1, spent / _WARM_UP, (1 - spent) / _DECAY))
        halvings, stalled = 0, 0
        for index in range(1, len(scores) if self.recipe.schedule == "plateau" else 0):
            stalled = 0 if scores[index] > max(scores[:index]) else stalled + 1
            halvings += stalled > 0 and stalled % _PATIENCE == 0
        return self.recipe.learning_rate / 2**halvings

    def step(self, loss: Tensor, rate: float) -> None:
        """One update. A batch whose gradient is not finite is passed over."""
        self.scaler.scale(loss).backward()
        for part in self.parts:
            self.scaler.unscale_(part)
        finite = nn.utils.clip_grad_norm_(self.parameters, 2.0, foreach=True).isfinite()
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = rate
            if finite:
                part.step()
            part.zero_grad()
        self.scaler.update()

    def tensors(self) -> dict[str, Tensor]:
        """The running averages, named `part.parameter.name`."""
        return {
            f"{part}.{parameter}.{name}": value
            for part, optimiser in enumerate(self.parts)
            for parameter, state in optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """Go on from what `tensors()` gave."""
        states = [part.state_dict() for part in self.parts]
        for key, value in tensors.items():
            part, parameter, name = key.split(".")
            states[int(part)]["state"].setdefault(int(parameter), {})[name] = value
        for optimiser, state in zip(self.parts, states, strict=True):
            optimiser.load_state_dict(state)


def _is_hidden_matrix(parameter: Tensor) -> bool:
    return parameter.ndim == 2 and min(parameter.shape) >= 24
