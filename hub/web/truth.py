"""What the labels in a user's file mean, so that the Segment page can show a model's errors."""

import numpy as np
import pandas as pd
import streamlit as st

from loaders.datasets.importer.label_map import class_for_word, normal_value
from loaders.errors import PhytosegError
from loaders.organs import ORGANS
from loaders.scan import Prediction, Scan

MOST_VALUES = 1000
IGNORED = "(not scored)"


def true_organs(scan: Scan, prediction: Prediction, rows: np.ndarray, key: str) -> np.ndarray:
    """The true labels at `rows`, as indices into ORGANS. Where the file does not say what they mean, ask."""
    assert scan.labels is not None
    values, value_of_row, counts = np.unique(scan.labels[rows], return_inverse=True, return_counts=True)
    if len(values) > MOST_VALUES:
        raise PhytosegError(f"The file's labels have more than {MOST_VALUES:,} values, so they name no organs.")
    names = [scan.classes[value] if scan.classes and value >= 0 else str(value) for value in values.tolist()]
    organs = [_stated(scan, value, name) for value, name in zip(values.tolist(), names, strict=True)]
    if None in organs:
        votes = np.zeros((len(values), len(prediction.classes)), int)
        np.add.at(votes, (value_of_row, prediction.labels[rows]), 1)
        covered = [(*covers, IGNORED)[0] for covers in prediction.class_organs.values()]
        guesses = [organ or covered[label] for organ, label in zip(organs, votes.argmax(axis=1), strict=True)]
        st.caption("The file does not say what its labels mean. These are guesses from the model: correct them.")
        choice = st.column_config.SelectboxColumn(options=[*ORGANS, IGNORED], required=True)
        table = pd.DataFrame({"Label": names, "Points drawn": counts, "Organ": guesses})
        edited = st.data_editor(
            table, hide_index=True, disabled=["Label", "Points drawn"], column_config={"Organ": choice}, key=key
        )
        organs = list(edited["Organ"])
    return np.array([ORGANS.index(organ) if organ in ORGANS else -1 for organ in organs])[value_of_row]


def _stated(scan: Scan, value: int, name: str) -> str | None:
    if value < 0:
        return IGNORED
    if scan.origin.label_organs:
        return scan.origin.label_organs.get(value, IGNORED)
    organ = class_for_word(normal_value(name), None)
    return IGNORED if organ == "none" else organ
