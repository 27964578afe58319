"""The two tables of a run: a row for each plant and a row for each leaf, with the user's metadata beside them."""

from collections.abc import Sequence

import pandas as pd

from hub.segmenting.job import Outcome, Row
from hub.segmenting.metadata import Metadata
from hub.traits import LEAF_COLUMNS, PLANT_COLUMNS
from loaders.formats.text import as_spreadsheet_text

OUR_COLUMNS = {"file", *PLANT_COLUMNS, *LEAF_COLUMNS}


def trait_tables(outcomes: Sequence[Outcome], metadata: Metadata | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The plants and the leaves of all scans. A carried column that is named like a trait gets a prefix."""
    entries = metadata.entries if metadata else {}
    carried = next((list(entry.carried) for entry in entries.values()), [])
    renamed = {name: f"metadata_{name}" if name in OUR_COLUMNS else name for name in carried}

    def table(kind: str, columns: Sequence[str]) -> pd.DataFrame:
        rows: list[Row] = []
        for outcome in outcomes:
            entry = entries.get(outcome.name)
            own = {renamed[name]: value for name, value in entry.carried.items()} if entry else {}
            flags = ["no metadata"] * (metadata is not None and entry is None)
            flags += ["no scale"] * (metadata is not None and metadata.lacks_scale(outcome.name))
            for row in getattr(outcome, kind):
                rows.append(
                    {"file": outcome.name, **own, **row, "flags": "; ".join(filter(None, [row["flags"], *flags]))}
                )
        frame = pd.DataFrame(rows, columns=["file", columns[0], *renamed.values(), *columns[1:]])
        return frame.astype({"plant_number": "Int64"})

    return table("plants", PLANT_COLUMNS), table("leaves", LEAF_COLUMNS)


def to_csv(table: pd.DataFrame) -> str:
    """CSV text with six significant digits, in which no cell is a formula to a spreadsheet."""
    texts = table.select_dtypes(exclude="number")
    safe = table.copy()
    safe[texts.columns] = texts.map(lambda cell: as_spreadsheet_text(cell) if isinstance(cell, str) else cell)
    return safe.rename(columns=as_spreadsheet_text).to_csv(index=False, float_format="%.6g", lineterminator="\n")
