import io
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaderboard.submission import open_submission, read_prediction
from loaders import PhytosegError
from tests.support.results import STEM_AND_LEAF

LABELS = [0, 1, 1, -1]


def npy(values, **options):
    content = io.BytesIO()
    np.save(content, np.array(values, **options))
    return content.getvalue()


def read(folder, name, content):
    (folder / name).write_bytes(content)
    return read_prediction(folder / name, len(LABELS), STEM_AND_LEAF)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.npy", npy(LABELS)),
        ("a.NPY", npy([LABELS], dtype=">f4")),
        ("a.npy", npy([[label] for label in LABELS], dtype=np.int8)),
        ("a.txt", b"0\n1\n1\n-1"),
        ("a.txt", b"0 1 1 -1\n"),
        ("a.txt", b"0.000000000000000000e+00\n1.000000000000000000e+00\n1.0\n-1.0\n"),
        ("a.txt", b'\xef\xbb\xbfRun 3\r\n\r\n"label"\r\n"0"\r\n1,\r\n\r\n 1\r\n-1\r\n\r\n'),
        ("a.txt", b"0\r1\r1\r-1\r"),
    ],
)
def test_labels_as_people_save_them(tmp_path, name, content):
    prediction = read(tmp_path, name, content)
    assert (prediction.labels.tolist(), prediction.instances) == (LABELS, None)


@pytest.mark.parametrize("separator", " \t,;")
def test_a_second_column_holds_leaves(tmp_path, separator):
    text = "class leaf\n0 3\n1 7\n1 8\n-1 0\n".replace(" ", separator)
    prediction = read(tmp_path, "a.txt", text.encode())
    assert (prediction.labels.tolist(), prediction.instances.tolist()) == (LABELS, [0, 7, 8, 0])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.npy", npy([0, 1, 1]), "3 labels, but the scan has 4 points"),
        ("a.npy", npy([1, 2, 2, 1]), "has 2 for point 2.*0 = stem, 1 = leaf"),
        ("a.npy", npy([0, 1, 1, 257], dtype=np.uint64), "has 257 for point 4"),
        ("a.npy", npy([[0.2, 0.8]] * 4), "has 0.2 for point 1"),
        ("a.npy", npy([[0, -1], [1, 0], [1, 0], [1, 1]]), "leaves from 1"),
        ("a.npy", npy([[0, 0, 1]] * 4), "argmax"),
        ("a.npy", npy([0, 1, np.nan, 1]), "has nan for point 3"),
        ("a.npy", npy(LABELS, dtype=object), "Python objects"),
        ("a.npy", npy(["stem"] * 4), "no array of numbers"),
        ("a.npy", npy(LABELS)[:-5], "cannot be read"),
        ("a.npy", npy(LABELS).replace(b"(4,), }" + b" " * 14, b"(400000000000000,), }"), "cannot be read"),
        ("a.npy", b"", "cannot be read"),
        ("a.txt", b"stem\nleaf\nleaf\nleaf\n", "no line of numbers"),
        ("a.txt", b"0\n1\nleaf\n1\n", "leaf"),
        ("a.txt", "0\n1\n1\n1\n".encode("utf-16"), "UTF-8"),
        ("a.txt", b"0\n" * 3000, "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_files_are_refused_by_name(tmp_path, name, content, cause):
    with pytest.raises(PhytosegError, match=f"^{name} .*{cause}"):
        read(tmp_path, name, content)


@pytest.mark.filterwarnings("ignore")
@given(name=st.sampled_from(["a.npy", "a.txt"]), at=st.integers(0, 140), junk=st.binary(max_size=8))
def test_only_our_error_comes_out(tmp_path_factory, name, at, junk):
    sound = npy(LABELS) if name == "a.npy" else b"0\n1\n1\n-1\n"
    try:
        prediction = read(tmp_path_factory.getbasetemp(), name, sound[:at] + junk + sound[at + len(junk) :])
    except PhytosegError as error:
        assert name in str(error)
    else:
        assert len(prediction) == len(LABELS)


@pytest.mark.parametrize("packed", [False, True])
def test_files_are_matched_to_scans(tmp_path, packed):
    folder = tmp_path / "mine"
    folder.mkdir()

    def files_for(wanted):
        source = tmp_path / shutil.make_archive(str(folder), "zip", tmp_path, "mine") if packed else folder
        with open_submission(source, wanted, known={"a", "b.1", "c", "train"}) as files:
            return [(file.name, len(read_prediction(file, 4, STEM_AND_LEAF))) for file in files]

    for name in ("a.npy", "b.1.npy", "train.npy", "._a.npy", "notes.md"):
        (folder / name).write_bytes(npy(LABELS))
    assert files_for(["b.1", "a"]) == [("b.1.npy", 4), ("a.npy", 4)]
    for name in ("a.txt", "C_pred.txt"):
        (folder / name).touch()
    with pytest.raises(PhytosegError, match=r"no file for c;.*C_pred\.txt;.*more than one file for a"):
        files_for(["a", "c"])
