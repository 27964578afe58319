"""A folder of small plants, and `phytoseg segment` run in this process."""

from functools import cache

from typer.testing import CliRunner

from hub.segment import command
from loaders import generate_plant, write_scan


@cache
def small_plant(seed=0):
    return generate_plant("broadleaf", seed=seed, points=1500, age=0.4).scan


def write_plants(folder, *names):
    for seed, name in enumerate(names):
        write_scan(folder / name, small_plant(seed % 3))
    return folder


def segment(*arguments):
    """With the majority model, unless the arguments say otherwise."""
    model = [] if {"--model", "--weights", "--use-labels"} & set(arguments) else ["--model", "majority"]
    return CliRunner().invoke(command, [*map(str, arguments), *model], catch_exceptions=False)


def contents(folder):
    """The bytes of every visible file under a folder, by its place there."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if not name.startswith(".")}
