import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loaders import PhytosegError, read_scan, write_scan
from loaders.formats import numbers
from loaders.formats.plain_rows import parse_plain_rows

XYZ = [[1.5, -2.25, 3], [4, 5.5, 6], [7, 8, 9.125]]
PLAIN = "x,y,z,label\n1.5,-2.25,3,1\n4,5.5,6,2\n7,8,9.125,2\n"
SPACED = PLAIN.replace(",", " ")
ROWS = SPACED.partition("\n")[2]

SAME_CLOUD = {
    "plain": PLAIN,
    "no final newline": PLAIN.strip(),
    "windows": PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "title": "Greenhouse scan 12 03 2024\n\nOperator: A, B\n" + PLAIN,
    "title of a spreadsheet": "Plant 7,,,\n,,,\n" + PLAIN + ",,,\n,,,\n",
    "title and no header": "Scan of 12 03 2024 in house 3 by the lab\n" + ROWS,
    "comments": "# made by a script\n" + PLAIN.replace("\n4,", "\n# second half\n\n4,"),
    "numpy header": "# " + SPACED,
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in PLAIN.split()),
    "quoted decimal commas": "".join(
        '"' + line.replace(",", '","').replace(".", ",") + '"\n' for line in PLAIN.split()
    ),
    "spaces after commas": PLAIN.replace(",", ", "),
    "separator at the end": PLAIN.replace("\n", ",\n"),
    "separator hint": "sep=;\n" + PLAIN.replace(",", ";"),
    "decimal commas and spaces": SPACED.replace(".", ","),
    "aligned": "".join("".join(f"{cell:>9}" for cell in line.split(",")) + " \n" for line in PLAIN.split()),
    "tabs and spaces": ROWS.replace(" ", " \t", 4),
    "any order and case": "LABEL;Z;y;X\n1;3;-2.25;1.5\n2;6;5.5;4\n2;9.125;8;7\n",
    "pandas index": ",x,y,z,label\n0,1.5,-2.25,3,1\n1,4,5.5,6,2\n2,7,8,9.125,2\n",
    "pandas without names": "0,1,2,3\n" + ROWS.replace(" ", ","),
    "header with other separators": "x, y, z, label\n" + ROWS,
    "two files joined": PLAIN.replace("\n7,", "\nx,y,z,label\n7,"),
    "exponents and signs": "+1.5E0 -225e-2 3. 1\n4 5.5 6 2\n7 8 9.125 2\n",
    "names first": "id,x,y,z,label\nP1,1.5,-2.25,3,1\nP2,4,5.5,6,2\nP3,7,8,9.125,2\n",
}


@pytest.fixture(params=["small", "large"])
def read(tmp_path, request, monkeypatch):
    """Every case goes through both the parser for small files and the one for large files."""
    if request.param == "large":
        monkeypatch.setattr("loaders.formats.text.COMPILED_FROM_BYTES", 0)

    def read(text, name="scan.txt", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_scan(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("form", SAME_CLOUD)
def test_each_way_of_saving_gives_the_same_cloud(read, form):
    scan = read(SAME_CLOUD[form])
    assert scan.xyz.tolist() == XYZ
    assert scan.labels.tolist() == [1, 2, 2]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    assert read("Gewächshaus\n" + PLAIN, encoding=encoding).xyz.tolist() == XYZ


@pytest.mark.parametrize(
    "header", ["X (mm),Y (mm),Z (mm),n", "x_mm,y_mm,z_mm,n", "x [mm] y [mm] z [mm] n", "x,y,z,n\nmm,mm,mm,-"]
)
def test_units_in_the_header(read, header):
    scan = read(header + "\n" + (ROWS.replace(" ", ",") if "," in header else ROWS))
    assert (scan.units, scan.xyz.tolist()) == ("mm", XYZ)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + "1,2\n", "line 5 has 2 values"),
        (PLAIN + "1,2", "cut off"),
        ("1 2\n" + ROWS, "line 1 has 2 values"),
        (ROWS + "1  2 3\n", "line 4 has 3 values"),
        (PLAIN.replace("5.5", "5.5mm"), "Line 3 has '5.5mm'"),
        (PLAIN.replace("1.5", "#DIV/0!"), "Line 2 has '#DIV/0!'"),
        ("1.5 oops 3 1\n" + ROWS, "Line 1 has 'oops'"),
        ("x;y;z\n1,5;2,5;3,5\n1,5;2,5;3,5\n1.234,5;2;3\n", "Line 4 has '1.234,5'"),
        ("x,y,z\n1,5,2,5,3,5\n", "3 names but the rows have 6"),
        ("x,y,z,x\n1,2,3,4\n", "more than one column 'x'"),
        ("plant,height,width,area\n1,2,3,4\n", "no columns of numbers named x, y and z"),
        ("x,y,z\n", "no points"),
        ("9\n" + ROWS, "declares 9 points but holds 3"),
        ("1 2 3 " * 20_000, "longer than the limit"),
        ("#\n" * 600_000 + ROWS, "header is longer than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(PhytosegError, match=message):
        read(text)


def test_gaps_and_text_are_kept(read):
    scan = read('x,y,z,organ,note,depth\n1,2,3,leaf,,\n,,,,,0.5\n4,5,6,stem,"a, b",NA\n', "scan.csv")
    assert scan.finite().tolist() == [True, False, True]
    assert (scan.classes, scan.labels.tolist()) == (("leaf", "stem"), [0, -1, 1])
    assert scan.fields["note"].tolist() == ["", "", "a, b"]
    np.testing.assert_array_equal(scan.fields["depth"], [np.nan, 0.5, np.nan])


def test_many_chunks_agree_with_numpy_and_count_lines_rightly(tmp_path, monkeypatch):
    monkeypatch.setattr(numbers, "CHUNK_LENGTH", 999)
    path = tmp_path / "scan.xyz"
    np.savetxt(path, np.random.default_rng(0).normal(size=(3000, 3)), "%24.17g")
    np.testing.assert_array_equal(read_scan(path).xyz, np.loadtxt(path))
    path.write_text(path.read_text() + "1 2 x\n")
    with pytest.raises(PhytosegError, match="Line 3001 has 'x'"):
        read_scan(path)


@pytest.mark.parametrize(
    "order",
    [
        ("rgb",),
        ("rgb", "normals"),
        ("normals", "rgb", "labels"),
        ("rgb", "labels"),
        ("labels", "rgb"),
        ("other", "rgb"),
    ],
)
def test_columns_without_names_are_known_by_their_values(tmp_path, order):
    rng = np.random.default_rng(0)
    normals = rng.normal(size=(500, 3))
    parts = {
        "rgb": rng.integers(0, 100, (500, 1)) + rng.integers([40, 80, 20], [70, 110, 50], (500, 3)),
        "normals": normals / np.linalg.norm(normals, axis=1, keepdims=True),
        "labels": rng.integers(0, 3, 500),
        "other": rng.integers(0, 256, 500),
    }
    np.savetxt(tmp_path / "scan.txt", np.column_stack([rng.random((500, 3)), *(parts[name] for name in order)]))
    scan = read_scan(tmp_path / "scan.txt")
    for name in ("rgb", "normals", "labels"):
        np.testing.assert_array_equal(getattr(scan, name), parts[name] if name in order else None)


def test_the_label_field_can_be_chosen(read):
    text = "x y z scalar_Leaf_No label depth\n0 0 0 7 1 0.5\n1 1 1 8 2 0.7\n"
    for choice in ("leaf_no", 3, "column 3", "-3"):
        scan = read(text, label_field=choice)
        assert (scan.labels.tolist(), scan.fields["label"].tolist()) == ([7, 8], [1, 2])
    with pytest.raises(PhytosegError, match="Did you mean 'label'"):
        read(text, label_field="lable")
    with pytest.raises(PhytosegError, match="holds no labels"):
        read(text, label_field="depth")


def test_written_text_is_no_formula(read, tmp_path):
    write_scan(tmp_path / "out.csv", read("x,y,z,note\n1,2,3,=1+1\n"))
    assert '"\'=1+1"' in (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize("spelling", ["%.6f", "%14.8f", "%.9e", "%.10G", "%d"])
def test_the_compiled_parser_rounds_as_python_does(spelling):
    rng = np.random.default_rng(0)
    words = [spelling % value for value in rng.normal(size=9000) * 10.0 ** rng.integers(-6, 7, 9000)]
    text = "\n".join(" ".join(words[start : start + 3]) for start in range(0, 9000, 3))
    assert parse_plain_rows(text.encode(), 3, " ", ".").T.ravel().tolist() == list(map(float, words))


@settings(max_examples=400)
@given(st.lists(st.sampled_from(["1", "25", "0", "9" * 9, " ", " ", "\n", "\t", ".", "-", "+", "e", "x"])).map("".join))
def test_the_compiled_parser_is_right_or_declines(text):
    columns = parse_plain_rows(text.encode(), 2, " ", ".")
    if columns is not None:
        assert columns.T.tolist() == [list(map(float, line.split())) for line in text.split("\n") if line]
