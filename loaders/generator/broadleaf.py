"""Broad-leaf plants: seedlings, rosettes such as tobacco and rapeseed, and branched ones such as tomato and currant."""

import math
from dataclasses import replace

from loaders.generator.blades import Outline
from loaders.generator.body import Body, Tube, heading
from loaders.generator.foliage import GOLDEN_ANGLE, Foliage, add_flower, add_fruit

SEEDLING_UNTIL = 0.3


def grow_broadleaf(body: Body, age: float) -> None:
    """From two cotyledons (`age` 0) to a branched plant with many leaves, and at times flowers or fruit (1)."""
    foliage = _draw_foliage(body)
    size = body.about(18 + 70 * age, 0.25)
    if age < SEEDLING_UNTIL:
        _seedling(foliage, size, leaves=round(5 * age / SEEDLING_UNTIL))
    elif not foliage.pairs and body.chance(0.3):
        _rosette(foliage, 1.5 * size, leaves=round(body.about(3 + 11 * age)))
    else:
        _bush(foliage, size, age)


def _draw_foliage(body: Body) -> Foliage:
    between = body.between
    teeth = between(0.04, 0.18) if body.chance(0.3) else 0.0
    ovate = Outline(between(0.45, 0.8), between(0.7, 1.2), heart=max(0, between(-0.4, 0.4)), teeth=teeth)
    round_ = Outline(between(0.35, 0.6), between(0.45, 0.65), heart=max(0, between(-0.4, 0.6)), teeth=teeth)
    lance = Outline(between(0.7, 1.1), between(0.8, 1.2), teeth=teeth)
    spoon = Outline(between(0.9, 1.7), between(0.45, 0.7), cut=0.03, teeth=teeth)
    palmate = Outline(0.3, between(0.6, 0.9), 0, between(0.4, 0.9), body.count(2, 3), between(0.2, 0.45), teeth)
    lyre = Outline(between(0.8, 1.3), 0.5, lobes=body.count(2, 4), lobe_depth=between(0.15, 0.6), teeth=teeth)
    cleft = ovate._replace(lobes=body.count(2, 3), lobe_depth=between(0, 0.5))
    # Outline, width over length, petiole over length, pairs of leaflets.
    types = [
        (ovate, between(0.45, 0.7), between(0.25, 0.7), 0),  # pepper
        (ovate, between(0.5, 0.85), between(0.08, 1.0), 0),
        (round_, between(0.75, 1.1), between(0.25, 1.1), 0),  # tobacco
        (lance, between(0.22, 0.45), between(0.03, 0.3), 0),
        (spoon, between(0.4, 0.7), between(0.03, 0.4), 0),
        (palmate, between(1.0, 1.35), between(0.6, 1.3), 0),  # currant
        (lyre if body.chance(0.5) else round_, between(0.55, 0.9), between(0.5, 1.1), 0),  # rapeseed
        (ovate, between(0.5, 0.8), between(0.9, 2.0), 1),  # soybean
        (cleft, between(0.45, 0.7), between(0.5, 1.1), body.count(1, 3)),  # tomato
    ]
    outline, breadth, petiole, pairs = types[body.count(0, len(types) - 1)]
    return Foliage(
        body,
        outline,
        breadth,
        petiole,
        petiole_radius=body.about(0.021, 0.3),
        pairs=pairs,
        side_size=between(0.6, 0.95),
        gap=between(0.45, 0.75),
        pitch=between(-0.45, 0.1),
        droop=between(0.2, 1.0),
        fold=between(-0.05, 0.35),
        cup=between(-0.7, 0.3),
        ruffle=between(0.03, 0.25),
        disorder=between(0.12, 0.38),
    )


def _main_stem(body: Body, length: float, radius: float, taper: float) -> Tube:
    direction = heading(body.between(0, 6.3), math.pi / 2 - abs(body.scatter(0.14)))
    return body.shoot(None, 0, direction, length, radius, taper=taper, rise=0.4, wander=0.2, nodes=20)


def _cotyledons(foliage: Foliage, stem: Tube, at: float, size: float) -> float:
    """Add the pair of seed leaves and return their azimuth."""
    body = foliage.body
    outline = Outline(body.between(0.45, 0.8), body.between(0.4, 0.8))
    breadth, petiole = body.between(0.25, 0.95), body.between(0.1, 0.5)
    plain = replace(foliage, outline=outline, breadth=breadth, petiole=petiole, pairs=0, ruffle=0.04)
    plain.petiole_radius = 0.04
    azimuth, rise = body.between(0, 6.3), body.between(0.2, 1.0)
    for turn in (0, math.pi):
        plain.leaf(stem, at, azimuth + turn + body.scatter(0.15), body.about(size, 0.08), rise)
    return azimuth


def _seedling(foliage: Foliage, size: float, leaves: int) -> None:
    body = foliage.body
    stem = _main_stem(body, size * body.between(0.5, 2.4), size * body.between(0.03, 0.065), body.between(0.7, 1))
    node = body.between(0.5, 0.95) if leaves > 1 else 1.0
    azimuth = _cotyledons(foliage, stem, node, size * body.between(0.6, 1.0)) + math.pi / 2
    foliage.pairs = min(foliage.pairs, 1)
    foliage.petiole = min(foliage.petiole, 0.8)
    foliage.petiole_radius *= 1.5
    for index in range(leaves):
        youth = (index + 1) / leaves
        at = node + (1 - node) * youth
        leaf_size = body.about(size * (1.15 - 0.75 * youth**2))
        foliage.leaf(stem, at, azimuth + index * 2.7, leaf_size, body.between(0.4, 0.8) + 0.55 * youth)


def _rosette(foliage: Foliage, size: float, leaves: int) -> None:
    body = foliage.body
    stem = _main_stem(body, size * body.between(0.15, 0.8), size * body.between(0.025, 0.055), 0.7)
    for index in range(leaves):
        youth = (index + 1) / leaves
        leaf_size = body.about(size * min(0.55 + 1.5 * youth, 1, 2.2 - 1.9 * youth))
        rise = 0.25 + 1.0 * youth + body.scatter(0.12)
        foliage.leaf(stem, 0.35 + 0.65 * youth, index * GOLDEN_ANGLE + body.scatter(0.2), leaf_size, rise)


def _bush(foliage: Foliage, size: float, age: float) -> None:
    body = foliage.body
    internode = size * body.about(0.32, 0.35) * (1.4 if foliage.pairs else 1)
    nodes = round(body.about(2 + (7 if foliage.pairs else 11) * age))
    bare = body.between(0.12, 0.4)
    length = internode * nodes / (1 - bare)
    if age < 0.5:
        foliage.petiole_radius *= 1.25
    stem = _main_stem(body, length, size * body.between(0.028, 0.06) * (0.9 + 0.2 * age), body.between(0.3, 0.65))
    opposite = not foliage.pairs and body.chance(0.2)
    if age < 0.6 and body.chance(0.6):
        _cotyledons(foliage, stem, 0.6 * bare, size * body.between(0.35, 0.6))
    _clothe(foliage, stem, bare, nodes, size, opposite)
    shoots = [stem]
    branches = round(max(0, age - 0.45) * body.between(0, 7 if foliage.pairs else 14))
    for index in range(branches):
        parent = stem if index < 4 else shoots[body.count(1, 3)]
        at = body.between(0.5 * bare, 0.75)
        share = (1 - 0.7 * at) * body.between(0.45, 0.9) * (1 if parent is stem else 0.6)
        direction = heading(index * GOLDEN_ANGLE + body.scatter(0.4), body.between(0.35, 1.0))
        radius = parent.radius(at) * body.between(0.55, 0.85)
        branch = body.shoot(parent, at, direction, share * length, radius, taper=0.55, rise=0.8, wander=0.25, nodes=12)
        _clothe(foliage, branch, 0.3, max(2, round(0.8 * share * nodes)), 0.9 * size, opposite)
        shoots.append(branch)
    if age > 0.6:
        _bear(body, shoots, size)


def _clothe(foliage: Foliage, stem: Tube, bare: float, nodes: int, size: float, opposite: bool) -> None:
    """Put leaves on a stem above its `bare` share, smaller and steeper towards the top."""
    body = foliage.body
    azimuth, rise = body.between(0, 6.3), body.between(0.25, 0.85)
    for index in range(nodes):
        youth = index / max(nodes - 1, 1)
        at = bare + (1 - bare) * youth**0.8
        azimuth += (math.pi / 2 if opposite else GOLDEN_ANGLE) + body.scatter(0.25)
        for turn in (0, math.pi) if opposite else (0,):
            leaf_size = body.about(size * min(0.75 + youth, 1, 3.4 - 3 * youth))
            foliage.leaf(stem, at, azimuth + turn, leaf_size, rise + 0.4 * youth**2 + body.scatter(0.15))


def _bear(body: Body, shoots: list[Tube], size: float) -> None:
    if body.chance(0.35):
        truss = body.chance(0.5)
        radius = size * (body.between(0.08, 0.25) if truss else body.between(0.12, 0.35))
        elongation = 1.0 if truss else body.between(0.9, 2.8)
        for _ in range(body.count(1, 5)):
            shoot = shoots[body.count(0, len(shoots) - 1)]
            add_fruit(body, shoot, body.between(0.5, 0.9), radius, elongation, body.count(2, 6) if truss else 1)
    if body.chance(0.2):
        for shoot in shoots[:4]:
            direction = heading(body.between(0, 6.3), body.between(0.9, 1.5))
            stalk = body.shoot(shoot, 1.0, direction, size * body.between(0.4, 1.0), 0.7 * shoot.radius(1))
            add_flower(body, stalk.path[-1], size * body.between(0.12, 0.35), whorls=1)
