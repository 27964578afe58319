"""Names the machine that a speed was measured on, without naming its owner."""

import os
import platform
import re
import sys
from pathlib import Path


def describe_hardware(device: str = "cpu") -> str:
    """Such as "AMD EPYC 7B13, 2 cores", after the accelerator's name if `device` is one."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cpu = f"{_processor()}, {cores} {'core' if cores == 1 else 'cores'}"
    if device == "cpu":
        return cpu
    # This package must not import torch; whoever ran a model on a GPU already has.
    torch = sys.modules.get("torch")
    accelerator = torch.cuda.get_device_name(device) if torch and device.startswith("cuda") else device.upper()
    return f"{accelerator} ({cpu})"


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists() and (name := re.search(r"model name\s*:(.+)", cpuinfo.read_text(encoding="utf-8"))):
        return " ".join(name[1].split())
    return platform.processor() or platform.machine()
