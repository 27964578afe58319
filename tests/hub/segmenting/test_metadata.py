from pathlib import Path

import pandas as pd
import pytest

from hub.segmenting.growth import growth_figures, parse_times
from hub.segmenting.metadata import read_metadata
from loaders import PhytosegError

SCANS = {name: Path("/lab/scans", name) for name in ("007.ply", "day1/rose.ply", "day2/rose.ply", "Käthe.las")}
PLAIN = "file,scale,up,plant\n007.ply,0.5,-y,A\nday2/rose.ply,12.25,,B\nKäthe.las,3,z,C\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "meta.csv").write_bytes(text.encode(encoding))
        return read_metadata(tmp_path / "meta.csv", SCANS)

    return read


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        "Name,Trial 3,,\n,,,\n" + PLAIN + ",,,\n",
        PLAIN.replace(",", ";").replace("0.5", "0,5").replace("12.25", "12,25"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " , ").replace("file", "File Name"),
        PLAIN.replace("007.ply", "7").replace("day2/rose.ply", r"C:\scans\DAY2\rose.txt").replace("ä", "a\u0308"),
    ],
    ids=["plain", "excel", "title", "decimal comma", "tabs", "padded", "other spellings"],
)
def test_each_way_of_saving_gives_the_same_rows(read, text):
    rows = {name: (entry.scale, entry.up, entry.carried) for name, entry in read(text).entries.items()}
    assert rows == {
        "007.ply": (0.5, "-y", {"plant": "A"}),
        "day2/rose.ply": (12.25, None, {"plant": "B"}),
        "Käthe.las": (3, "z", {"plant": "C"}),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("plant,date\nA,1\n", "no column named 'file'"),
        ("file,plant\nrose,A\n", "Line 2: 'rose' fits both day1/rose.ply and day2/rose.ply"),
        (PLAIN + "007,1,z,D\n", "Lines 2 and 5 are both for 007.ply"),
        ("file,plant\ntulip.ply,A\n", "None of its rows"),
        (PLAIN.replace("0.5", "0,5"), "Line 2: It has more values"),
        (PLAIN.replace("0.5", "-1"), "Line 2: The scale '-1'"),
        (PLAIN.replace("0.5", '"1,234"'), "thousands or decimals"),
        ("file;scale\n007;1.234\nKäthe;0,5\n", "thousands or decimals"),
        (PLAIN.replace("-y", "#NAME?"), "Line 2: '#NAME.' is no up direction"),
        ("file,scale,Scale\n007,1,2\n", "two columns"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(PhytosegError, match=message):
        read(text)


def test_another_encoding_is_refused_and_never_garbled(read):
    with pytest.raises(PhytosegError, match="CSV UTF-8"):
        read(PLAIN, "cp1252")


@pytest.mark.parametrize(
    "texts",
    [
        ["2024-02-01", "2024-02-13"],
        ["01.02.2024", "2024-02-13"],
        ["1/2/2024", "13/2/2024"],
        ["2/1/24", "2/13/24"],
        ["1 Feb 2024", "20240213"],
    ],
)
def test_dates_in_any_clear_format(texts):
    assert parse_times(pd.Series(texts)).str[:10].tolist() == ["2024-02-01", "2024-02-13"]


def test_days_are_numbers_and_unclear_dates_are_not_guessed():
    assert parse_times(pd.Series(["D02", "d10"])).tolist() == [2, 10]
    with pytest.raises(PhytosegError, match="two ways"):
        parse_times(pd.Series(["01/02/2024", "03/02/2024"]))


def test_a_curve_runs_in_order_of_time_and_names_stay_text():
    plants = pd.DataFrame({"file": ["a", "b", "c"], "Plant": ["<a>", "<a>", "B"], "day": ["10", "9", "1"]})
    plants = plants.assign(plant_number=1, units="mm", height=[5.0, 4.0, 1.0], leaf_area=1.0, leaf_count=2)
    lines = growth_figures(plants)[0]["data"]
    assert [(line["name"], line["x"], line["y"]) for line in lines] == [("&lt;a&gt;", [9, 10], [4, 5]), ("B", [1], [1])]
