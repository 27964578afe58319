"""Small untrained networks and training scans."""

from dataclasses import replace

import numpy as np
import torch

from loaders import generate_plant
from models.config import ModelInfo, TrainingRun, WeightsConfig
from models.registry import MODELS, model_class

NETWORKS = [name for name, entry in MODELS.items() if entry.has_weights]
RUN = TrainingRun(command="phytoseg train", steps=0, minutes=0, hardware="none", validation_miou=None)


def new_network(name, features=(), **settings):
    torch.manual_seed(0)
    config = WeightsConfig(model=name, features=list(features), settings=settings, trained_on=[])
    return model_class(name)(ModelInfo(config))


def training_examples(network, count=2, points=600):
    scans = (generate_plant("broadleaf", seed=seed, points=points).scan for seed in range(count))
    scans = [replace(scan, labels=1 << scan.labels.astype(np.int64)) for scan in scans]
    return [network.examples(lambda scan=scan: scan, np.random.default_rng(0))[0] for scan in scans]
