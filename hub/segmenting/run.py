"""A whole run of `phytoseg segment`: every check first, then the scans, then the tables and the report."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hub.cluster import map_on_cluster
from hub.segmenting import plan
from hub.segmenting.job import Job, Options, Outcome, process
from hub.segmenting.ledger import Ledger
from hub.workers import ModelChoice, Task, map_on_cores
from loaders.errors import PhytosegError
from loaders.formats import READ_SUFFIXES, WRITE_SUFFIXES, check_output
from loaders.progress import Progress, no_progress
from loaders.storage import write_text
from models import Model

if TYPE_CHECKING:
    from hub.segmenting.metadata import Metadata

REPORT_FILE = "report.html"
SMALL_FILE_BYTES = 2 << 20
SCANS_WORTH_A_PROCESS = 100


@dataclass
class Run:
    """The jobs of a command, and where its results go.

    Attributes:
        ledger: The output folder's records. None for a single output file, or where only tables are wanted.
        traits: The table of plants. That of leaves goes beside it.
    """

    jobs: list[Job]
    ledger: Ledger | None
    traits: Path | None
    force: bool
    metadata: "Metadata | None" = None
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def summaries(self) -> list[Path]:
        """The files that cover all scans."""
        tables = [self.traits, plan.leaves_path(self.traits)] if self.traits else []
        return [*tables, self.ledger.folder / REPORT_FILE] if self.ledger else tables

    def execute(
        self, choice: ModelChoice | None, cluster: str | None = None, progress: Progress = no_progress
    ) -> Iterator[Outcome]:
        """Yield each scan's outcome as it comes, and write the summaries after the last.

        Args:
            choice: The model, or None to take the files' own labels.
            cluster: The address of a Dask scheduler, whose workers see the same files.
        """
        model = choice.load(for_cluster=cluster is not None) if choice else None
        with self.ledger.lock() if self.ledger else nullcontext():
            for outcome in self._outcomes(choice, model, cluster, progress):
                self.outcomes.append(outcome)
                progress(len(self.outcomes), len(self.jobs))
                yield outcome
            self.outcomes.sort(key=lambda outcome: outcome.name)
            if self.traits and not all(outcome.error for outcome in self.outcomes):
                self._write_summaries()

    def _outcomes(
        self, choice: ModelChoice | None, model: Model | None, cluster: str | None, progress: Progress
    ) -> Iterator[Outcome]:
        work = partial(attempt, ledger=self.ledger, force=self.force)
        if cluster is not None:
            lost = partial(_failed, reason="It ended several workers in turn. Give the workers more memory.")
            yield from map_on_cluster(Task(work, choice, model), self.jobs, cluster, lost)
            return
        # A large scan keeps every core busy by itself. Small ones cannot, so many of them get a process for each core.
        small = [job for job in self.jobs if job.source.is_file() and job.source.stat().st_size < SMALL_FILE_BYTES]
        if len(small) >= 2 * SCANS_WORTH_A_PROCESS and (model is None or model.info.device == "cpu"):
            from kdss.parallel import thread_count

            if (cores := min(thread_count(), len(small) // SCANS_WORTH_A_PROCESS)) > 1:
                yield from map_on_cores(Task(work, choice, model), small, cores)
        finished = {outcome.name for outcome in self.outcomes}
        for job in self.jobs:
            if job.name not in finished:
                yield work(model, job, progress=progress if len(self.jobs) == 1 else no_progress)

    def _write_summaries(self) -> None:
        from hub.segmenting.report import render_report
        from hub.segmenting.tables import to_csv, trait_tables

        plants, leaves = trait_tables(self.outcomes, self.metadata)
        # The mark makes Excel read names with accents rightly.
        texts = [text if text.isascii() else f"\ufeff{text}" for text in map(to_csv, (plants, leaves))]
        if self.ledger:
            texts.append(render_report(self.outcomes, plants))
        for path, text in zip(self.summaries, texts, strict=True):
            (self.ledger.write_text if self.ledger else write_text)(path, text)


def prepare(
    sources: Sequence[Path],
    output: Path | None = None,
    *,
    options: Options,
    format: str | None = None,
    traits: Path | None = None,
    metadata: Path | None = None,
    force: bool = False,
) -> Run:
    """Settle what is read and written, and refuse whatever would fail or lose data, before any scan is opened."""
    wanted = None if format is None else f".{format.lower().lstrip('.')}"
    if wanted not in (None, *WRITE_SUFFIXES):
        raise PhytosegError(f"--format {format} cannot be written. Choose from: {', '.join(WRITE_SUFFIXES)}.")
    if traits and traits.suffix.lower() != ".csv":
        raise PhytosegError(f"The traits are written as CSV, so give --traits a name such as {traits.stem}.csv.")
    is_one_file = len(sources) == 1 and not sources[0].is_dir()
    if output is None and (traits is None or wanted or options.paint):
        name = sources[0].stem if is_one_file else sources[0].resolve().name if len(sources) == 1 else "scans"
        output = Path(name + plan.SEGMENTED + (plan.output_suffix(sources[0], wanted) if is_one_file else ""))
    output, traits, metadata = (path and path.resolve() for path in (output, traits, metadata))
    is_folder = output is not None and (output.is_dir() or not (output.suffix and is_one_file))
    if output and is_folder:
        _check_folder(output, sources)
        traits = traits or output / plan.TRAITS_FILE
    elif output and wanted and output.suffix.lower() != wanted:
        raise PhytosegError(f"--format {format} and the name {output.name} disagree. Leave out --format.")
    if traits is None and metadata:
        raise PhytosegError("--metadata goes into the tables of traits. Add --traits FILE.csv.")

    run = Run([], Ledger(output, force) if output and is_folder else None, traits, force)
    scans = plan.find_scans(sources, [path for path in (output, metadata, *run.summaries) if path])
    if metadata:
        from hub.segmenting.metadata import read_metadata

        run.metadata = read_metadata(metadata, scans)
    outputs = dict.fromkeys(scans, output)
    if run.ledger:
        reserved = [path.name for path in run.summaries if path.parent == run.ledger.folder]
        outputs = {name: run.ledger.folder / own for name, own in plan.output_names(scans, wanted, reserved).items()}
    options = replace(options, measure=traits is not None, draw=run.ledger is not None)
    for name, source in scans.items():
        own_options = run.metadata.options_for(name, options) if run.metadata else options
        run.jobs.append(Job(name, source, outputs[name], own_options))

    plan.check_inputs_are_safe(
        [*scans.values(), *filter(None, [metadata])], [*filter(None, outputs.values()), *run.summaries]
    )
    for path in run.summaries:
        if run.ledger:
            run.ledger.check_replaceable(path)
        else:
            check_output(path, force)
    if output and not run.ledger:
        check_output(output, force)
    return run


def attempt(
    model: Model | None, job: Job, ledger: Ledger | None, force: bool, progress: Progress = no_progress
) -> Outcome:
    """Do one job, here or on a worker. Whatever goes wrong costs only this scan."""
    try:
        return ledger.process(job, model) if ledger else process(job, model, progress, force)
    except (PhytosegError, OSError) as error:
        return _failed(job, str(error))
    except MemoryError:
        return _failed(job, "There is not enough memory for it. Split or thin the scan.")
    except Exception as error:
        return _failed(job, f"phytoseg failed on it with {error!r}. Please report this, with the file if you can.")


def _failed(job: Job, reason: str) -> Outcome:
    error = reason if str(job.source) in reason else f"Cannot segment {job.source}. {reason}"
    return Outcome(name=job.name, error=plan.encodable(error))


def _check_folder(folder: Path, sources: Sequence[Path]) -> None:
    if folder.is_file() or (folder.suffix.lower() in READ_SUFFIXES and not folder.is_dir()):
        raise PhytosegError(f"Several scans cannot go into the one file {folder.name}. Give -o a folder.")
    if any(source.resolve() == folder for source in sources):
        raise PhytosegError(f"{folder} holds the inputs, so it cannot take the outputs. Give -o another folder.")
