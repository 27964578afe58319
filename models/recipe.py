"""How a network is trained. Each network has a default, and `train --set` changes any field."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Recipe(BaseModel):
    """The choices of a training that leave no trace in the network's shape.

    Attributes:
        optimizer: "muon" is Muon for the hidden matrices and AdamW for the rest.
        schedule: "plateau" halves the rate when validation stalls; "decay" warms up, holds, and falls to zero
            as the budget ends.
        batch_size: Blocks or scans per step and process.
        class_weights: Weigh each class by its inverse frequency to this power: 0 is off, 1 is in full.
        variety: The share of scans that are shown at another density, with noise, or with a pot added or removed.
        echo: How often each example is used, for a network that learns from one faster than it can be made.
        settle: The last share of the budget, in which batch normalisation is fixed as it is when predicting.
    """

    model_config = ConfigDict(extra="forbid")

    optimizer: Literal["adam", "muon"] = "adam"
    schedule: Literal["plateau", "decay", "constant"] = "decay"
    learning_rate: float = Field(default=0.001, gt=0)
    weight_decay: float = Field(default=0.0, ge=0)
    batch_size: int = Field(default=8, ge=1)
    class_weights: float = Field(default=0.0, ge=0, le=1)
    echo: int = Field(default=1, ge=1)
    settle: float = Field(default=0.0, ge=0, le=1)
    variety: float = Field(default=0.4, ge=0, le=1)
