"""A rose bush: woody canes, pinnate leaves with toothed leaflets, flowers and buds."""

from loaders.generator.blades import Outline
from loaders.generator.body import UP, Body, Tube, heading
from loaders.generator.foliage import GOLDEN_ANGLE, Foliage, add_flower
from loaders.organs import FLOWER


def grow_rose(body: Body, age: float) -> None:
    """From one young cane (`age` 0) to a bush with six canes and their side shoots (1)."""
    leaflet = body.between(26, 52)
    height = leaflet * body.about(4.5 + 4.5 * age)
    foliage = Foliage(
        body,
        Outline(body.between(0.45, 0.7), body.between(0.6, 0.95), teeth=body.between(0, 0.12)),
        breadth=body.between(0.55, 0.75),
        petiole=body.between(0.5, 0.9),
        petiole_radius=body.between(0.014, 0.03),
        pairs=body.count(2, 3) if body.chance(0.35) else 2,
        gap=body.between(0.48, 0.62),
        fold=body.between(0.05, 0.45),
        disorder=body.between(0.15, 0.4),
    )
    radius = leaflet * body.between(0.045, 0.085)
    trunk = body.shoot(None, 0, UP, height * body.between(0.05, 0.18), radius * 1.6, taper=0.9, wander=0.2, nodes=12)
    canes = 1 + round(age * body.between(2, 5))
    bloom = body.between(0.4, 1.0)
    for index in range(canes):
        azimuth = index * GOLDEN_ANGLE + body.scatter(0.3)
        direction = heading(azimuth, body.between(0.55, 1.2) if index else body.between(1.2, 1.55))
        length = height * body.between(0.6, 1.0)
        at = body.between(0.4, 1.0) if index else 1.0
        cane = body.shoot(trunk, at, direction, length, body.about(radius), taper=0.5, rise=0.7, wander=0.3, nodes=16)
        _dress(foliage, cane, length, leaflet, bloom if index else 1.0)
        for _ in range(body.count(0, 1 + (age > 0.6))):
            at, twig_length = body.between(0.3, 0.8), length * body.between(0.3, 0.55)
            direction = heading(azimuth + body.scatter(1.2), body.between(0.4, 1.0))
            twig = body.shoot(cane, at, direction, twig_length, 0.7 * cane.radius(at), rise=0.7, wander=0.2, nodes=10)
            _dress(foliage, twig, twig_length, 0.85 * leaflet, bloom)


def _dress(foliage: Foliage, cane: Tube, length: float, leaflet: float, bloom: float) -> None:
    """Give a cane its leaves and, with the chance `bloom`, a flower or a bud."""
    body = foliage.body
    flowering = body.chance(bloom)
    bare, last = body.between(0.15, 0.4), 0.82 if flowering else 1.0
    leaves = max(1, round(length * (last - bare) / (leaflet * body.between(0.7, 1.2))))
    azimuth = body.between(0, 6.3)
    for index in range(leaves):
        at = last - (last - bare) * index / leaves
        size = body.about(leaflet * (0.7 if index == 0 else 1.0))
        foliage.leaf(cane, at, azimuth + index * GOLDEN_ANGLE, size, body.between(0.2, 0.9))
    if flowering and body.chance(0.65):
        add_flower(body, cane.path[-1], leaflet * body.between(0.5, 0.9), whorls=body.count(1, 4))
    elif flowering:
        size = leaflet * body.between(0.35, 0.6)
        body.bulb(cane.path[-1], cane.direction(1), size, size * body.between(0.25, 0.38), FLOWER, point=0.7)
