"""The importer's rules for names, labels and splits, without files."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loaders import PhytosegError
from loaders.datasets import DATASETS
from loaders.datasets.declaration import SourceFile
from loaders.datasets.importer.clouds import by_organ
from loaders.datasets.importer.label_map import LabelMap
from loaders.datasets.importer.names import kinds_of, matches, plant_of
from loaders.datasets.importer.splitting import complete_split


@pytest.mark.parametrize(
    ("plant", "names"),
    [
        ("P07", "P07_week3 P07-Week-10 P07w3 week3_P07 P07_3 P07_top 2024-03-01_P07 P07/week3 week3/P07 P07/front"),
        ("P07", "test/P07_labelled P07/2024-03-01/cloud batch2/P07_14dat"),
        ("WT_plant3", "WT_plant3_day5 WT_plant3_20240301_1030"),
        ("benthi_control_A", "benthi_control_A_D00 benthi_control_A_D12"),
        ("M01", "M01_0313_gt Maize01/M01_0325 M01_scan2 M01_t3"),
        ("DN251", "20180612_DN251 DN251_12.06.2018"),
        ("tomato_12", "tomato_12 tomato_12_week1 tomato_week1_12"),
        ("A7", "A7/early A7/3 A7/points"),
        ("T8", "T8 T8_d4"),
        ("01", "scan_01 tomatoes/scan_01 scan_01_week2"),
        ("12", "12 roses/12"),
    ],
)
def test_plant_of(plant, names):
    assert {name: plant_of(PurePosixPath(name)) for name in names.split()} == dict.fromkeys(names.split(), plant)


@pytest.mark.parametrize(
    "layout",
    ["{kind}/rose{n}.ply", "rose{n}/{kind}.ply", "data/rose_{n}_{kind}.ply", "{word}_{kind}.ply", "{kind}/{word}.ply"],
)
def test_each_kind_of_cloud_has_a_pattern_that_picks_just_it(layout):
    kinds = [
        [PurePosixPath(layout.format(kind=kind, n=n, word=word)) for n, word in enumerate(["ada", "bea", "cleo"])]
        for kind in ("surface", "whole")
    ]
    names = [name for kind in kinds for name in kind]
    assert [[name for name in names if matches(pattern, name)] for pattern in kinds_of(names)] == kinds


@pytest.mark.parametrize(
    ("names", "scans"),
    [
        ("stem_1 leaf_1 stem_2 leaf_2", {"1": "stem leaf", "2": "stem leaf"}),
        ("stem/01 leaf/01 stem/02 leaf/02", {"01": "stem leaf", "02": "stem leaf"}),
        ("pot1_stem pot1_leaf_1 pot1_pot pot2_stem pot2_leaf_1", {"pot1": "stem leaf pot", "pot2": "stem leaf"}),
        ("a_stem a_leaf1 a_leaf2 a_tendril a_full", {"a": "stem leaf leaf tendril"}),
        ("T8_L1 T8_L2 T8_Stalk", {"T8": "leaf leaf stalk"}),
    ],
)
def test_files_per_organ_are_grouped(names, scans):
    files = [SourceFile(PurePosixPath(f"{name}.ply"), Path()) for name in names.split()]
    assert {str(cloud.name): " ".join(cloud.organs) for cloud in by_organ(files)} == scans


def test_label_map():
    labels = LabelMap.parse(" 0 = none; 1.0=Pot, 2=petiole,3+=leaf,10+=flower,")
    assert labels.classes == {"petiole": ("stem",), "leaf": ("leaf",), "flower": ("flower",), "pot": ("background",)}
    values = ["0", "1", "2", "3", "9", "10", "11", "-1", ""]
    assert [labels.label_of(value) for value in values] == [-1, 3, 0, 1, 1, 2, 2, -1, -1]
    assert labels.unknown([*values, "-2", "bud"]) == ["-2", "bud"]


def test_an_organ_stands_for_the_one_class_that_covers_it():
    assert LabelMap.parse("1=flower", DATASETS["wheat"].classes).class_of("1") == "ear"
    with pytest.raises(PhytosegError, match="no class named 'stem'"):
        LabelMap.parse("1=stem", DATASETS["cherry"].classes)


@pytest.mark.parametrize(
    ("text", "message"),
    [("1:stem", "not VALUE=CLASS"), ("1=stem,1.0=leaf", "twice"), ("1=laef", "Did you mean 'leaf'"), ("", "no class")],
)
def test_faulty_labels_are_named(text, message):
    with pytest.raises(PhytosegError, match=message):
        LabelMap.parse(text)


@given(st.lists(st.sampled_from([*"=,:+*# -.e19", "stem", "leaf", "none", "1=stem,", "²"])).map("".join))
def test_any_text_gives_labels_or_our_error(text):
    with suppress(PhytosegError):
        labels = LabelMap.parse(text)
        assert all(-1 <= labels.label_of(value) < len(labels.classes) for value in ("1", "9", "x"))


@given(st.lists(st.integers(1, 30), min_size=1, max_size=5))
def test_growing_a_dataset_moves_no_plant_and_keeps_the_shares(additions):
    plants, split = [], {}
    for count in additions:
        plants = [f"P{len(plants) + number}" for number in range(count)] + plants
        before, split = split, complete_split(plants, split, 0.2)
        assert split.items() > before.items() and split.keys() == set(plants)
        test, val = (list(split.values()).count(name) for name in ("test", "val"))
        assert test >= 1 and abs(test - 0.2 * len(plants)) <= 1 and abs(val - 0.15 * (len(plants) - test)) <= 1
