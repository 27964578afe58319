"""Point geometry: KD-SS, neighbours and sampling. Arrays in, indices out."""

from kdss.cubes import cubic_blocks
from kdss.neighbours import nearest
from kdss.sampling import ball_query, farthest_first
from kdss.subsampling import Unassigned, normalise, random_centre, subsample
from kdss.voxels import Voxels, bounds, voxel_size_for, voxelise

__all__ = [
    "Unassigned",
    "Voxels",
    "ball_query",
    "bounds",
    "cubic_blocks",
    "farthest_first",
    "nearest",
    "normalise",
    "random_centre",
    "subsample",
    "voxel_size_for",
    "voxelise",
]
