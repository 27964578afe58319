"""The simple and compound leaves, flowers and fruit that roses and broad-leaf plants share."""

import math
from dataclasses import dataclass, field

import numpy as np

from loaders.generator.blades import Blade, Outline
from loaders.generator.body import UP, Body, Tube, heading
from loaders.organs import FLOWER, FRUIT

GOLDEN_ANGLE = 2.39996


@dataclass
class Foliage:
    """How one plant makes its leaves. Petioles are stem, and each leaflet is a leaf of its own."""

    body: Body
    outline: Outline
    breadth: float  # a blade's width over its length
    petiole: float  # its length over the blade's
    petiole_radius: float  # over the blade's length
    pairs: int = 0  # of leaflets, besides the one at the end
    side_size: float = 0.85  # of a side leaflet, over the one at the end
    gap: float = 0.5  # between pairs of leaflets, over the blade's length
    pitch: float = -0.1
    droop: float = 0.5
    fold: float = 0.15
    cup: float = -0.2
    ruffle: float = 0.1
    disorder: float = 0.3  # the scatter of the blades' angles
    _centres: list[np.ndarray] = field(default_factory=list)

    def leaf(self, stem: Tube, at: float, azimuth: float, size: float, rise: float) -> None:
        """Put a leaf whose end blade is `size` long on `stem`, with its petiole at `rise` above the horizon."""
        body = self.body
        pairs = self.pairs - (self.pairs > 1 and body.chance(0.35))
        stalk = body.about(self.petiole, 0.2) * size
        length = stalk + (pairs - 0.5) * self.gap * size if pairs else stalk
        rise -= body.wilt * body.between(0, 0.7)
        azimuth = self._towards_light(stem.point(at), azimuth, rise, length, size)
        radius = min(self.petiole_radius * size, 0.8 * stem.radius(at))
        sag = body.between(-0.7, 0.15) - body.wilt
        petiole = body.shoot(stem, at, heading(azimuth, rise), length, radius, rise=sag, wander=0.15)
        end = petiole.direction(1)
        azimuth = math.atan2(end[1], end[0]) if abs(end[2]) < 0.9 else azimuth
        slope = math.asin(np.clip(end[2], -1, 1))
        # A blade on a short petiole follows it; one on a long petiole turns to face the sky.
        follows = 0.35 if self.petiole > 0.5 else 0.75
        self.blade(petiole.path[-1], azimuth + body.scatter(0.2), follows * slope + self.pitch, size)
        for pair in range(pairs):
            share = 1 - (pair + 0.5) * self.gap * size / length
            for side in (-1, 1):
                turn = azimuth + side * body.between(0.9, 1.5)
                small = body.about(size * self.side_size * 0.85**pair, 0.1)
                stub = body.shoot(petiole, share, heading(turn, 0.1), 0.1 * small, 0.6 * radius, nodes=4)
                self.blade(stub.path[-1], turn, self.pitch + 0.15 * slope, small, roll=-side * 0.5 * slope)

    def blade(self, base: np.ndarray, azimuth: float, pitch: float, size: float, roll: float = 0.0) -> None:
        body = self.body
        limp = body.wilt * body.between(0.3, 1.2)
        body.leaves.append(
            Blade(
                base,
                self.outline,
                size,
                size * body.about(self.breadth, 0.08),
                azimuth,
                pitch=min(pitch + body.scatter(self.disorder) - 0.7 * limp, 1.45),
                droop=body.about(self.droop, 0.4) + limp,
                sway=body.scatter(0.2),
                roll=roll + body.scatter(self.disorder),
                twist=body.scatter(0.25 + 0.5 * limp),
                fold=self.fold + body.scatter(0.12),
                cup=self.cup + body.scatter(0.25) + body.scatter(limp),
                ruffle=body.about(self.ruffle, 0.3) + 0.2 * limp,
                waves=body.between(1, 3.5),
                phase=body.between(0, 6.3),
            )
        )

    def _towards_light(self, start: np.ndarray, azimuth: float, rise: float, stalk: float, size: float) -> float:
        """The azimuth near the one given that leaves the most room, since real leaves seldom cross."""
        choices = azimuth + np.array([0, 0.45, -0.45, 0.9, -0.9])
        reach = stalk * math.cos(rise) + size / 2
        centres = start + np.stack([reach * np.cos(choices), reach * np.sin(choices), np.full(5, stalk * rise / 2)], 1)
        best = 0
        if self._centres:
            room = ((centres[:, None] - np.array(self._centres)) ** 2).sum(axis=2).min(axis=1)
            best = int(np.minimum(room, size**2).argmax())
        self._centres.append(centres[best])
        return float(choices[best])


def add_flower(body: Body, base: np.ndarray, size: float, whorls: int) -> None:
    """A flower with petals `size` long. Inner whorls stand more upright."""
    openness = body.between(0.0, 0.8)
    for whorl in range(whorls):
        inward = whorl / max(whorls - 1, 1)
        for petal in range(5):
            length = body.about(size * (1 - 0.3 * inward), 0.08)
            azimuth = 1.257 * petal + 0.63 * whorl + body.scatter(0.15)
            pitch = 0.7 - openness + (0.5 + openness) * inward + body.scatter(0.1)
            droop, cup = body.between(-0.9, 0.1), body.between(0.4, 1.0) + 0.6 * inward
            body.petals.append(
                Blade(base, Outline(0.9, 0.35), length, 0.95 * length, azimuth, pitch, droop, cup=cup, ruffle=0.15)
            )
    body.bulb(base - 0.15 * size * UP, UP, 0.45 * size, 0.18 * size, FLOWER)


def add_fruit(body: Body, stem: Tube, at: float, radius: float, elongation: float, count: int) -> None:
    """A hanging stalk with one fruit or a truss of them."""
    direction = heading(body.between(0, 6.3), body.between(0, 0.7))
    thickness = min(0.7 * stem.radius(at), 0.12 * radius + 0.3)
    stalk = body.shoot(stem, at, direction, radius * (1.5 + count), thickness, rise=-1.8)
    for index in range(count):
        hang = heading(index * GOLDEN_ANGLE, body.between(-1.5, -0.9 if count == 1 else -0.2))
        size = body.about(radius, 0.2)
        point = 0.8 if elongation > 1.4 else 0.0
        body.bulb(stalk.point(1 - 0.7 * index / count), hang, 2 * size * elongation, size, FRUIT, point)
