"""The board as tables of text. The terminal, the app and the exports all show these cells."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from leaderboard.quoted import QuotedTable
from leaderboard.ranking import SUITE, Board, Comparison, Standing, boards
from leaderboard.result import Method, Result
from leaderboard.row import Row
from loaders.text import one_line

LEAF_FIGURES = {
    "mcov": "Leaf mCov",
    "mwcov": "Leaf mWCov",
    "precision": "Leaf precision",
    "recall": "Leaf recall",
    "count_error": "Leaf count error",
}

_FIGURE = re.compile(r"[-+\d.,]*( to [-+\d.]+| [kM] \(\d+\)|( [tw])*)")


@dataclass
class Table:
    """Plain text on one line per cell, whatever a user typed: each renderer escapes it for its own format."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    note: str = ""

    def __post_init__(self) -> None:
        self.title, self.note = one_line(self.title), one_line(self.note)
        self.columns = [one_line(column) for column in self.columns]
        self.rows = [[one_line(cell) for cell in row] for row in self.rows]

    def figure_columns(self) -> list[bool]:
        """Which columns hold figures, to be aligned right."""
        return [all(_FIGURE.fullmatch(row[index]) for row in self.rows) for index in range(len(self.columns))]

    def trimmed(self, *unwanted: str) -> "Table":
        """The table without its empty columns and the `unwanted` ones."""
        wanted = (index for index, column in enumerate(self.columns) if column not in unwanted)
        keep = [index for index in wanted if any(row[index] for row in self.rows)]
        rows = [[row[index] for index in keep] for row in self.rows]
        return Table(self.title, [self.columns[index] for index in keep], rows, self.note)


def board_table(board: Board, *, brief: bool = False, top: int | None = None) -> Table:
    """One benchmark's best `top` rows. A brief table has no scores per class and only mCov for leaves."""
    entries = board.entries[:top]
    machines = list(dict.fromkeys(row.run.hardware for _, row in entries if row.points_per_second))
    lines = []
    for rank, row in entries:
        line = {"Rank": str(rank or "-"), "Model": row.name, "mIoU": _figure(row.miou)}
        line["95% interval"] = _interval(row.miou_interval)
        if not brief:
            line |= {f"IoU {name}": _figure(row.iou.get(name)) for name in board.benchmark.classes}
            line |= {"Accuracy": _figure(row.accuracy), "ECE": _figure(row.calibration_error)}
        for name in ["mcov"] if brief else LEAF_FIGURES:
            line[LEAF_FIGURES[name]] = _figure(getattr(row.leaves, name, None))
        speed = row.points_per_second
        line["Points/s"] = f"{_rate(speed)} ({machines.index(row.run.hardware) + 1})" if speed else ""
        lines.append(line | {"Origin": "; ".join([row.origin, *row.marks]), "Id": row.id})

    notes = [f"{_size(entries[0][1])}.", *(f"({number}) {name}." for number, name in enumerate(machines, 1))]
    if len(entries) < len(board.entries):
        notes.insert(0, f"The best {len(entries):,} of {len(board.entries):,} rows.")
    table = Table(board.title, list(lines[0]), [list(line.values()) for line in lines], " ".join(notes))
    return table.trimmed()


def overall_table(standings: Sequence[Standing]) -> Table:
    """The methods that ran the whole suite."""

    def cell(row: Row) -> str:
        return _figure(row.miou) + " t" * row.method.transfer + " w" * row.method.watched

    rows = [
        [str(standing.rank), standing.name, _figure(standing.miou), *map(cell, standing.rows.values())]
        for standing in standings
    ]
    note = (
        "mIoU of the methods that ran all of the suite. t: transfer, never trained on that dataset. "
        "w: that score was watched during the method's development."
    )
    return Table("Overall", ["Rank", "Model", "Mean", *SUITE], rows, note)


def weights_table(rows: Iterable[Row]) -> Table:
    """One set of weights on each benchmark, for its card."""
    lines = []
    for board in boards(rows):
        row = max((row for _, row in board.entries), key=lambda row: row.run.created)
        scores = [_figure(row.miou), _interval(row.miou_interval), _figure(getattr(row.leaves, "mcov", None))]
        lines.append([board.title, *scores, _size(row), "; ".join(row.marks)])
    note = "Measured by phytoseg eval, on the test plants unless stated. mIoU is in percent, pooled over every point."
    columns = ["Dataset", "mIoU", "95% interval", "Leaf mCov", "Scored", "Notes"]
    return Table("Results", columns, lines, note).trimmed()


def quoted_table(quoted: QuotedTable) -> Table:
    """A paper's figures, in the paper's order and with no rank."""
    rows = [[method, *map(str, figures)] for method, figures in quoted.rows.items()]
    return Table(f"{quoted.dataset}, quoted from {quoted.source}", ["Method", *quoted.metrics], rows, quoted.protocol)


def result_tables(result: Result) -> list[Table]:
    """One result's scores by class, and its leaf figures if it has any."""
    row, benchmark = Row.of(result), result.benchmark
    figures = {
        name: [scores.iou, scores.precision, scores.recall, scores.f1]
        for name, scores in result.per_class.items()
        if scores.points
    }
    rows = [
        [name, *map(_figure, figures.get(name, [None] * 4)), f"{scores.points:,}"]
        for name, scores in result.per_class.items()
    ]
    rows.append(["mean", *(_figure(fmean(column)) for column in zip(*figures.values(), strict=True)), ""])

    interval = f" (95% interval {_interval(row.miou_interval)})" if row.miou_interval else ""
    facts = [f"mIoU {row.miou:.1f}{interval}, accuracy {row.accuracy:.1f}, mean accuracy {row.mean_accuracy:.1f}"]
    if row.calibration_error is not None:
        facts.append(f"Expected calibration error {row.calibration_error:.1f}")
    if uncovered := sum(line[-1] for line in result.confusion):
        facts.append(f"{uncovered:,} points got a label that no class covers, and count as wrong")
    facts.append(_size(row))
    if row.points_per_second:
        facts.append(f"{_rate(row.points_per_second)} points/s on {row.run.hardware}")
    facts.append(_provenance(result.method))
    title = f"{row.name} on {benchmark.dataset}, {benchmark.split} split" + "".join(f"; {mark}" for mark in row.marks)
    tables = [Table(title, ["Class", "IoU", "Precision", "Recall", "F1", "Points"], rows, ". ".join(facts) + ".")]
    if row.leaves:
        leaves = [_figure(getattr(row.leaves, name)) for name in LEAF_FIGURES]
        tables.append(Table("Leaves", list(LEAF_FIGURES.values()), [leaves]))
    return tables


def confusion_table(result: Result) -> Table:
    """Points by true class (rows) and predicted class (columns)."""
    classes = list(result.benchmark.classes)
    rows = [[name, *(f"{count:,}" for count in line)] for name, line in zip(classes, result.confusion, strict=True)]
    return Table("Confusion", ["True class", *(f"as {name}" for name in classes), "as another organ"], rows)


def worst_scans_table(result: Result) -> Table:
    """The scans to look at first."""
    rows = [[scan.id, scan.plant, _figure(scan.miou)] for scan in result.worst_scans()]
    return Table("Worst scans", ["Scan", "Plant", "mIoU"], rows)


def comparison_table(comparison: Comparison, names: Iterable[str]) -> Table:
    """Two results' mIoU on each plant."""
    plants = comparison.plants
    rows = [[plant, _figure(one), _figure(other), f"{one - other:+.1f}"] for plant, (one, other) in plants.items()]
    wins = sum(one > other for one, other in plants.values())
    spread = f"95% interval {_interval(comparison.interval)}" if comparison.interval else "too few plants to tell"
    note = (
        f"The first is better on {wins} of {len(plants)} plants. "
        f"The pooled mIoU differs by {comparison.difference:+.1f} ({spread})."
    )
    return Table("mIoU by plant", ["Plant", *names, "Difference"], rows, note)


def _provenance(method: Method) -> str:
    learnt = "training data not declared"
    if method.trained_on is not None:
        learnt = f"trained on {', '.join(method.trained_on) or 'nothing'}"
    if method.origin == "submitted":
        return f"Submitted predictions, {learnt}"
    if not method.weights_sha256:
        return f"No weights, {learnt}"
    return f"Weights: {method.weights} (SHA-256 {method.weights_sha256[:12]}), {learnt}"


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.1f}"


def _interval(bounds: tuple[float, float] | None) -> str:
    return f"{bounds[0]:.1f} to {bounds[1]:.1f}" if bounds else ""


def _rate(points: float) -> str:
    return f"{points / 1e6:,.1f} M" if points >= 1e6 else f"{points / 1e3:.1f} k"


def _size(row: Row) -> str:
    counts = {"scan": row.scans, "plant": row.plants, "point": row.points}
    return ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
