"""Cereals, from a seedling to mature maize, sorghum and wheat. Sheaths and the stalk are stem."""

import math

import numpy as np

from loaders.generator.blades import Blade, Outline
from loaders.generator.body import Body, Tube, heading, shares
from loaders.generator.foliage import GOLDEN_ANGLE
from loaders.organs import FLOWER, FRUIT

HEADING_FROM = 0.6
"""The age from which the stalk has stretched and carries a panicle, tassel or spike."""


def grow_cereal(body: Body, age: float) -> None:
    """From two leaves (`age` 0) to a tall stalk with sixteen (1)."""
    if age < HEADING_FROM:
        _young(body, age / HEADING_FROM)
    elif body.chance(0.15):
        _wheat(body)
    else:
        _mature(body, (age - HEADING_FROM) / (1 - HEADING_FROM))


def _stalk(body: Body, length: float, radius: float, taper: float, lean: float = 0.06) -> Tube:
    direction = heading(body.between(0, 6.3), math.pi / 2 - abs(body.scatter(lean)))
    return body.shoot(None, 0, direction, length, radius, taper=taper, rise=0.2, wander=0.08, nodes=40)


class _Leaves:
    """Puts leaves on a stalk in two ranks, in the manner of one plant."""

    def __init__(self, body: Body, stalk: Tube, ruffle: float) -> None:
        self.body, self.stalk, self.ruffle = body, stalk, ruffle
        self.azimuth = body.between(0, 6.3)
        self.disorder = body.between(0.08, 0.55)
        self.pitch = body.between(0.7, 1.25)
        self.droop = body.between(0.7, 2.5)
        self.outline = Outline(body.between(0.3, 0.6), body.between(0.6, 1.0), cut=body.between(0.03, 0.09))

    def add(self, at: float, length: float, width: float, youth: float = 0.0) -> None:
        """A leaf of the whorl (`youth` above 0) is still upright and rolled at its base."""
        body = self.body
        self.azimuth += math.pi + body.scatter(0.1)
        azimuth = self.azimuth + body.scatter(self.disorder)
        radius = self.stalk.radius(at) * (1 - 0.5 * youth)
        limp = body.wilt * body.between(0.3, 1.2)
        pitch = self.pitch + body.scatter(0.13) - 0.3 * (1 - at) - 0.25 * limp
        blade = Blade(
            self.stalk.point(at) + radius * heading(azimuth, 0),
            self.outline,
            length,
            width * (1 - 0.3 * limp),
            azimuth,
            pitch=pitch + (1.52 - pitch) * youth**0.4,
            droop=body.about(self.droop, 0.3) * (1 - 0.85 * youth) + 0.7 * limp,
            stiffness=body.between(1.0, 2.0) + youth,
            kink=body.between(0.6, 1.8) if body.chance((0.12 + 0.4 * limp) * (1 - youth)) else 0.0,
            sway=body.scatter(0.35),
            roll=body.scatter(0.2),
            twist=body.scatter(0.9 + limp),
            fold=body.between(0.1, 0.55),
            cup=body.between(-0.5, 0.4) + youth + limp,
            ruffle=body.about(self.ruffle, 0.3),
            waves=body.between(2.5, 6.5),
            phase=body.between(0, 6.3),
            clasp=1 / radius,
            clasp_reach=body.between(0.02, 0.05) + 0.14 * youth,
        )
        body.leaves.append(blade)


def _young(body: Body, age: float) -> None:
    count = 2 + round(age * body.between(7, 11))
    length = body.about(90 + 650 * age)
    width = length / body.between(7, 13 if body.chance(0.7) else 24)
    height = length * body.between(0.25, 0.6) * (1 + 1.2 * age**2)
    stalk = _stalk(body, height, width * body.between(0.13, 0.24), body.between(0.8, 1.1))
    leaves = _Leaves(body, stalk, ruffle=body.between(0.03, 0.15 + 0.3 * age))
    whorl = max(1, round(count * body.between(0.25, 0.45)))
    lowest = body.between(0.15, 0.55 - 0.3 * age)
    for index in range(count - whorl):
        rank = (index + 1) / (count - whorl + 0.3)
        at = lowest + (1 - lowest) * (index + body.between(0, 0.3)) / max(count - whorl - 0.6, 1)
        leaves.add(at, body.about(length * (0.15 + 0.85 * rank), 0.12), body.about(width * (0.4 + 0.6 * rank), 0.1))
    for index in range(whorl):
        youth = (index + 0.7) / whorl
        leaves.add(1.0, body.about(length * (1.1 - 0.5 * youth**2), 0.12), width * (1 - 0.35 * youth), youth)


def _mature(body: Body, age: float) -> None:
    count = body.count(8, 11 + round(5 * age))
    height = body.about(1100 + 1000 * age, 0.12)
    length, width = body.between(520, 900), body.between(55, 105)
    stalk = _stalk(body, height, body.between(10, 17), body.between(0.25, 0.5))
    leaves = _Leaves(body, stalk, ruffle=body.between(0.1, 0.5))
    lowest, highest = body.between(0.05, 0.22), body.between(0.86, 0.96)
    for index in range(count):
        rank = index / (count - 1)
        at = lowest + (highest - lowest) * rank + body.scatter(0.006)
        stalk.radii[int(at * (len(stalk.radii) - 1))] *= body.between(1.0, 1.3)  # the collar of the sheath
        size = 1 - 1.7 * (rank - 0.43) ** 2
        leaves.add(at, body.about(length * size, 0.1), body.about(width * size**0.7, 0.1))
    if body.chance(0.35):
        _panicle(body, stalk)
        return
    _tassel(body, stalk)
    for ear in range(body.count(1, 2) if body.chance(0.8) else 0):
        at = body.between(0.28, 0.5) - 0.08 * ear
        direction = heading(leaves.azimuth + math.pi * ear, body.between(1.15, 1.47))
        body.bulb(stalk.point(at), direction, body.between(170, 380), body.between(16, 32), FRUIT, point=0.8)


def _tassel(body: Body, stalk: Tube) -> None:
    length, radius, spread = body.between(220, 380), body.between(2, 4), body.between(0.4, 1.2)
    spike = body.shoot(stalk, 1.0, stalk.direction(1), length, 1.3 * radius, organ=FLOWER)
    for index in range(body.count(3, 14)):
        direction = heading(index * GOLDEN_ANGLE, min(body.about(spread, 0.25), 1.45))
        at, sag = body.between(0.02, 0.35), body.between(-0.9, 0.1)
        body.shoot(spike, at, direction, length * body.between(0.4, 0.7), radius, rise=sag, organ=FLOWER)


def _panicle(body: Body, stalk: Tube) -> None:
    """Sorghum's head: clusters of grain round an axis, tight or loose."""
    length, girth = body.between(150, 300), body.between(18, 50)
    axis = body.shoot(stalk, 1.0, stalk.direction(1), length, stalk.radius(1), organ=FLOWER)
    for index, at in enumerate(0.92 * shares(body.count(40, 70))):
        reach = girth * math.sin(math.pi * (0.12 + 0.85 * at)) ** 0.7
        direction = heading(index * GOLDEN_ANGLE, body.between(0.6, 1.1))
        start = axis.point(at) + direction * reach * body.between(0.2, 0.7)
        body.bulb(start, direction, body.about(1.1 * reach), body.about(3 + 0.12 * girth), FLOWER)


def _wheat(body: Body) -> None:
    height, tillers = body.between(400, 800), body.count(1, 5)
    for tiller in range(tillers):
        stalk = _stalk(body, body.about(height, 0.1), body.between(1.8, 3), 0.6, lean=0.22 if tiller else 0.05)
        leaves = _Leaves(body, stalk, ruffle=0.05)
        for at in np.linspace(body.between(0.12, 0.3), body.between(0.7, 0.85), body.count(3, 5)):
            leaves.add(at, body.about(0.35 * height), body.between(11, 19))
        ear = body.shoot(stalk, 1.0, stalk.direction(1), body.between(70, 110), 1, wander=0.2, nodes=21, organ=FLOWER)
        ear.radii[:] = body.between(5, 8) * np.sin(np.pi * shares(21) * 0.999) ** 0.4
        ear.radii[::2] *= 0.75
