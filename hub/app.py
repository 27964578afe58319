"""`phytoseg app`: the leaderboard, segmentation and the catalogue in a browser."""

import socket
from contextlib import suppress
from typing import Annotated

import typer

from hub.console import new_command, run
from loaders.errors import PhytosegError

command = new_command()


@command.command("app")
def app(
    host: Annotated[str, typer.Option(help="The address to listen on. 0.0.0.0 admits other machines.")] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: the first free one from 8501.")] = None,
) -> None:
    """Open the app in a browser."""
    from hub.web.server import serve

    host = host.strip() or "127.0.0.1"  # To a socket, an empty address means every interface.
    try:
        socket.create_server((host, port or 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        where = f"{host}:{port}" if port else host
        raise PhytosegError(f"Cannot listen on {where}: {error.strerror}. Choose another --host or --port.") from error
    with suppress(KeyboardInterrupt):
        serve(host, port)


if __name__ == "__main__":
    run(command)
