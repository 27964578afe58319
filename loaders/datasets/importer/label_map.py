"""What a dataset's label values mean, written as `1=stem,2=leaf` or `#0000ff=stem,#00ff00=leaf`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from loaders.errors import PhytosegError, unknown_name
from loaders.organs import ORGANS, ClassOrgans

_WORDS = {
    "stem": "stem stems stalk stalks petiole petioles trunk branch branches",
    "leaf": "leaf leaves leafs leaflet leaflets",
    "flower": "flower flowers panicle panicles ear ears tassel spike spikes",
    "fruit": "fruit fruits pod pods berry berries",
    "background": "background pot soil ground tag medium",
}
ORGAN_OF_WORD = {word: organ for organ, words in _WORDS.items() for word in words.split()}
NONE_WORDS = ("none", "ignore", "unlabelled", "unlabeled")
SYNTAX = "Write labels as in 1=stem,2=leaf or #0000ff=stem,#00ff00=leaf"


def normal_value(text: str) -> str:
    """One spelling for each value: ` "1.0"` is `1`, `Stem` is `stem`, and a gap is the empty string."""
    text = text.strip(" \t\r\n\"',;").lower()
    if re.fullmatch(r"[+-]?\d+([.,]\d*)?(e[+-]?\d{1,2})?", text) and (number := float(text.replace(",", "."))) % 1 == 0:
        return str(int(number))
    return "" if text in ("nan", "na", "n/a", "#n/a") else re.sub(r"[,=]", " ", text)


def is_number(value: str) -> bool:
    return bool(re.fullmatch(r"-?\d+", value))


@dataclass(frozen=True)
class LabelMap:
    """Rules from values to classes.

    Attributes:
        rules: The class of each value, or None for no label. `2+` stands for 2 and up, and `*` for all other values.
        classes: The classes in label order.
    """

    rules: dict[str, str | None]
    classes: ClassOrgans

    @classmethod
    def parse(cls, text: str, classes: ClassOrgans | None = None) -> "LabelMap":
        """Read `text`. Without fixed `classes`, they are those that it names, as in `1=stalk:stem+flower`."""
        rules: dict[str, str | None] = {}
        named: dict[str, tuple[str, ...]] = {}
        for rule in filter(str.strip, re.split(r"[,;]", text)):
            value, _, meaning = rule.partition("=")
            value, meaning = normal_value(value), meaning.strip().lower()
            if not value or not meaning or "=" in meaning:
                raise PhytosegError(f"{rule.strip()!r} is not VALUE=CLASS. {SYNTAX}.")
            if value in rules:
                raise PhytosegError(f"The label {value} is given twice in {text!r}. Give it one meaning.")
            if meaning in NONE_WORDS:
                rules[value] = None
            else:
                rules[value] = _fixed_class(meaning, classes) if classes else _own_class(meaning, named)
        if not any(rules.values()):
            raise PhytosegError(f"{text!r} names no class. {SYNTAX}.")
        if classes:
            return cls(rules, classes)
        own = {name: organs or _organs_of(name) for name, organs in named.items()}
        return cls(rules, {name: own[name] for name in sorted(own, key=lambda n: (ORGANS.index(own[n][0]), n))})

    def rule_for(self, value: str) -> str | None:
        """The key of the rule that decides a value."""
        if value in self.rules:
            return value
        if not value or value == "-1":
            return None
        starts = [int(key[:-1]) for key in self.rules if key.endswith("+") and is_number(key[:-1])]
        below = [start for start in starts if is_number(value) and start <= int(value)]
        return f"{max(below)}+" if below else "*" if "*" in self.rules else None

    def unknown(self, values: Iterable[str]) -> list[str]:
        """The values that have no meaning yet. A gap and -1 mean no label."""
        return [value for value in values if value not in ("", "-1") and self.rule_for(value) is None]

    def class_of(self, value: str) -> str | None:
        return self.rules.get(self.rule_for(value) or "")

    def label_of(self, value: str) -> int:
        """The index of a value's class, or -1."""
        name = self.class_of(value)
        return -1 if name is None else list(self.classes).index(name)


def class_for_word(word: str, classes: ClassOrgans | None) -> str | None:
    """The class that a value such as `petiole` can only mean, or None if that is not certain."""
    if word in NONE_WORDS:
        return "none"
    if not classes:
        return ORGAN_OF_WORD.get(word)
    by_organ = [name for name, organs in classes.items() if ORGAN_OF_WORD.get(word) in organs]
    # Being the same organ does not make a pot a sign or a petiole a trunk.
    return word if word in classes else by_organ[0] if len(by_organ) == 1 else None


def _fixed_class(meaning: str, classes: ClassOrgans) -> str:
    if name := class_for_word(meaning, classes):
        return name
    raise unknown_name("class", meaning, (*classes, "none"))


def _own_class(meaning: str, named: dict[str, tuple[str, ...]]) -> str:
    name, _, covered = (part.strip() for part in meaning.partition(":"))
    organs = tuple(organ.strip() for organ in covered.split("+") if organ.strip())
    for organ in organs:
        if organ not in ORGANS:
            raise unknown_name("organ", organ, ORGANS)
    if not name or (organs and named.get(name) not in (None, (), organs)):
        raise PhytosegError(f"The class in {meaning!r} needs one name and one set of organs.")
    named[name] = organs or named.get(name, ())
    return name


def _organs_of(name: str) -> tuple[str, ...]:
    if name not in ORGAN_OF_WORD:
        error = unknown_name("organ", name, (*ORGANS, "none"))
        raise PhytosegError(f"{error} For a class of your own, add its organs, as in {name}:stem+flower.")
    return (ORGAN_OF_WORD[name],)
