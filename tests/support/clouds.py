"""Awkward point clouds for property tests."""

import numpy as np
from hypothesis import strategies as st

SHAPES = {
    "cube": lambda xyz: xyz,
    "flat": lambda xyz: xyz * [1, 1, 0],
    "line": lambda xyz: xyz * [1, 0, 0],
    "duplicates": lambda xyz: np.round(xyz * 3),
    "one place": lambda xyz: xyz * 0,
    "utm": lambda xyz: xyz / 10 + [665187.0, 5648349.0, 241.0],
    "far stray": lambda xyz: np.vstack([xyz[1:], [1e9, 0, 0]]),
}


@st.composite
def clouds(draw, most=1500):
    xyz = np.random.default_rng(draw(st.integers(0, 1000))).random((draw(st.integers(1, most)), 3))
    return SHAPES[draw(st.sampled_from(list(SHAPES)))](xyz)
