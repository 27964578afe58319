"""`phytoseg zoo`: list the models, and move their weights to and from the Hugging Face Hub."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from hub.console import messages, new_command, output, run
from hub.sharing import PublicOption, report_push
from loaders.errors import PhytosegError
from loaders.storage import atomic_path

command = new_command("List the models, and pull and push their weights.")

EVERY_MODEL = "all"


@command.command("list")
def list_models() -> None:
    """Show every model, where its weights come from and what they were trained on."""
    import models
    from hub.printing import print_table
    from leaderboard.tables import Table

    rows = [
        [name + " (default)" * (name == models.DEFAULT), *weights_of(name), model.summary]
        for name, model in models.available().items()
    ]
    note = "Other weights: --weights FOLDER or --weights hf://OWNER/REPO."
    print_table(Table("Models", ["Model", "Weights", "Trained on", "About"], rows, note))


@command.command()
def pull(
    source: Annotated[str, typer.Argument(help="hf://OWNER/REPO[@REVISION]; with PHYTOSEG_ZOO, a model or `all`.")],
    folder: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also copy the weights to this new folder.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Download again, as after damage to the cache.")] = False,
) -> None:
    """Download weights and check that they load. They then work with no network."""
    import models
    from models import remote
    from models.config import CONFIG_FILE, TENSOR_FILE

    if folder and (folder.exists() or source == EVERY_MODEL):
        raise PhytosegError(f"-o copies one model's weights to a new folder, which {folder} is not. Choose another.")
    sources = [source] if "/" in source else [_in_zoo(name) for name in _models_with_weights(source)]
    for address in sources:
        cached, commit = remote.pull(address, force=force)
        model = models.load(weights=commit, device="cpu")
        if folder:
            with atomic_path(folder) as partial:
                partial.mkdir()
                for name in (CONFIG_FILE, TENSOR_FILE):
                    shutil.copyfile(cached / name, partial / name)
        messages.print(f"The weights for {model.info.config.model} are in {folder or cached}")
        output.print(commit, soft_wrap=True)


@command.command()
def push(
    weights: Annotated[str, typer.Argument(help="A folder that `train` wrote, a shipped model's name, or `all`.")],
    target: Annotated[
        str | None, typer.Argument(help="hf://OWNER/REPO. Default: the model's repository in PHYTOSEG_ZOO.")
    ] = None,
    public: PublicOption = False,
) -> None:
    """Upload weights, their config and a card with their results. The repository is private by default."""
    import models
    from models import remote
    from models.card import model_card
    from models.config import CONFIG_FILE
    from models.weights import SHIPPED

    if weights == EVERY_MODEL and target:
        raise PhytosegError(f"Each model needs a repository of its own. Leave out {target}, and set PHYTOSEG_ZOO.")
    # A bare name is a model unless there are weights in a folder of that name.
    own = Path(weights).name != weights or Path(weights, CONFIG_FILE).exists()
    for folder in [Path(weights).expanduser()] if own else [SHIPPED / name for name in _models_with_weights(weights)]:
        info = models.load(weights=folder, device="cpu").info
        address = target or _in_zoo(info.config.model)
        card = model_card(info.config, address, _results(info.sha256, info.config.private))
        report_push(remote.push(folder, address, card, public=public), public)


def _models_with_weights(name: str) -> list[str]:
    from models.registry import available, entry

    if name != EVERY_MODEL and not entry(name).has_weights:
        raise PhytosegError(f"{name} comes with no weights, so there is nothing to transfer. Name another model.")
    return [other for other, model in available().items() if model.has_weights and name in (other, EVERY_MODEL)]


def _in_zoo(name: str) -> str:
    from models.remote import zoo_source

    if source := zoo_source(name):
        return source
    raise PhytosegError(
        f"No repository is named for {name}, whose shipped weights need none. "
        "Give hf://OWNER/REPO, or set PHYTOSEG_ZOO to an owner on the Hub."
    )


def weights_of(name: str) -> tuple[str, str]:
    """Where a model's default weights are and what they saw. It asks no server."""
    from loaders.huggingface import Repository, cached_copy
    from models.config import TENSOR_FILE
    from models.registry import entry
    from models.remote import zoo_source
    from models.weights import SHIPPED, read_config

    if not entry(name).has_weights:
        return "none", ""
    folder, where = SHIPPED / name, "shipped"
    if source := zoo_source(name):
        if not (cached := cached_copy(Repository.parse("model", source))):
            return f"{source}, not pulled yet", ""
        folder, where = cached[0], source
    if not (folder / TENSOR_FILE).is_file():
        return "missing", ""
    trained_on = read_config(folder).trained_on
    seen = "not declared" if trained_on is None else ", ".join(dict.fromkeys(data.dataset for data in trained_on))
    return f"{where}, {(folder / TENSOR_FILE).stat().st_size / 1e6:.1f} MB", seen


def _results(sha256: str, private: bool) -> str:
    """The board's rows for these weights, in Markdown. Only private weights take rows on private scans along."""
    from leaderboard import read_stored
    from leaderboard.tables import weights_table
    from loaders.text import markdown_table, markdown_text

    rows = [row for row in read_stored(include_private=private).rows if row.method.weights_sha256 == sha256]
    if not rows:
        return ""
    table = weights_table(rows)
    return f"{markdown_table(table.columns, table.rows, table.figure_columns())}\n\n{markdown_text(table.note)}"


if __name__ == "__main__":
    run(command)
