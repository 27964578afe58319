"""The `phytoseg` command. Each sub-command is a module here that imports its heavy packages only when it runs."""

from importlib import import_module

from hub.console import new_command, run

SINGLE_COMMANDS = ("app", "segment", "eval", "train")
COMMAND_GROUPS = ("data", "zoo", "board")


def main() -> None:
    """Run `phytoseg NAME ...`."""
    phytoseg = new_command("Segment 3D plant scans into organs, and benchmark models that do.")
    phytoseg.info.no_args_is_help = True
    for name in SINGLE_COMMANDS:
        phytoseg.add_typer(import_module(f"hub.{name}").command)
    for name in COMMAND_GROUPS:
        phytoseg.add_typer(import_module(f"hub.{name}").command, name=name, no_args_is_help=True)
    run(phytoseg)
