"""PPF, a convention for PLY files of single plants: github.com/EyGy/PlantPointCloudFormat."""

import re

from loaders.formats.table import Note
from loaders.organs import ORGANS

BASE_LABELS = dict(enumerate(["unlabeled", "leaf", "stem", "petiole", "flower", "fruit", "root", "medium", "pot"]))
ORGAN_OF_WORD = {
    **{organ: organ for organ in ORGANS},
    **{"leaflet": "leaf", "petiole": "stem", "branch": "stem"},
    **dict.fromkeys(("root", "medium", "soil", "pot"), "background"),
}


def ppf_note(comments: list[str]) -> Note | None:
    """What the header comments of a PPF file say, or None for any other PLY file."""
    settings = {key: value.strip() for key, _, value in (comment.partition(" ") for comment in comments)}
    if "ppf_version" not in settings:
        return None
    own_labels = (re.match(r"label\s+(\d{1,9})\s+(\S+)", comment) for comment in comments)
    names = BASE_LABELS | {int(match[1]): match[2] for match in own_labels if match}
    last_words = {value: name.lower().split("_")[-1] for value, name in names.items()}
    return Note(
        units="mm",
        up="z",
        plant=settings.get("subject_id") or settings.get("plant_id"),
        label_organs={value: ORGAN_OF_WORD[word] for value, word in last_words.items() if word in ORGAN_OF_WORD},
    )
