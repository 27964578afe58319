import json
import shutil

import numpy as np
import pytest

from loaders import PhytosegError, Scan, load_dataset, write_scan
from loaders.datasets import import_dataset
from tests.support import standins
from tests.support.standins import colour_columns, natural_colour, plant, write, write_ply, write_text

NUMBERS = "0=stem,1=leaf"
WORDS = np.array(["Stem", "Leaf"])


def in_field(folder, name, each):
    write_ply(folder / f"{name}.ply", each.columns | natural_colour(each) | {"scalar_Scalar_field": each.organ * 1.0})


def in_column(folder, name, each):
    write_text(folder / f"{name}.txt", each.xyz, each.organ)


def in_two_columns(folder, name, each):
    write_text(folder / f"{name}.txt", each.xyz, each.organ, each.leaf)


def in_intensity(folder, name, each):
    write_ply(folder / f"{name}.ply", each.columns | {"intensity": each.organ})


def as_leaf_numbers(folder, name, each):
    write_text(folder / f"{name}.xyz", each.xyz, each.leaf + 1)


def with_instances(folder, name, each):
    write_ply(folder / f"{name}.ply", each.columns | {"instance": each.leaf * 7, "label": each.organ})


def as_words(folder, name, each):
    write_text(folder / f"{name}.csv", WORDS[each.organ], each.xyz, fmt="%s", delimiter=";", header="Organ;X;Y;Z")


def as_ppf(folder, name, each):
    ids = {"semantic_id": 2 - each.organ, "instance_id": each.leaf}
    write_ply(folder / f"{name}.ply", each.columns | ids, comment="ppf_version 1.0")


def in_our_parquet(folder, name, each):
    write_scan(folder / f"{name}.parquet", Scan(each.xyz, labels=1 - each.organ, classes=("leaf", "stem")))


def as_colours(folder, name, each):
    write_ply(folder / f"{name}.ply", each.columns | colour_columns(standins.ROSEX_COLOURS[each.organ]))


def in_side_files(folder, name, each):
    write_ply(folder / f"{name}.ply", each.columns)
    write_text(folder / f"{name}_SemanticLabels.txt", each.organ)
    write_text(folder / f"{name}_InstanceLabels.txt", each.leaf)
    write_text(folder / f"{name}_Confidence.txt", each.xyz[:, 0])


def in_side_folder(folder, name, each):
    write_text(folder / "points" / f"{name}.txt", each.xyz)
    (folder / "labels").mkdir(exist_ok=True)
    np.save(folder / "labels" / f"{name}.npy", each.organ)


def in_own_folder(folder, name, each):
    write_ply(folder / name / "cloud.ply", each.columns)
    write_text(folder / name / "labels.txt", each.organ)


def organ_files(folder, name, each):
    standins.write_organs(each, folder / f"{name}_stem.ply", lambda k: folder / f"{name}_Leaf{k}.ply")


def organ_folders(folder, name, each):
    standins.write_organs(each, folder / name / "Stem.ply", lambda k: folder / name / "leaves" / f"{k}.ply")


def numbered_files(folder, name, each):
    standins.write_organs(each, folder / name / "1.ply", lambda k: folder / name / f"{k + 1}.ply")


def write_lab(folder, writer=in_field, plants=range(1, 6), weeks=(1, 2)):
    for number in plants:
        for week in weeks:
            writer(folder, f"P{number:02}_week{week}", plant(10 * number + week))
    write(folder / "README.txt", b"Scanned in 2024 by the lab.\nSee 1 2 3 for more.\n")
    write_text(folder / "traits.csv", np.arange(1, 41).reshape(10, 4) % 3, delimiter=",", header="pot,height,width,age")
    return folder


def split_of(dataset):
    return {entry.plant: entry.split for entry in dataset.entries}


@pytest.mark.parametrize(
    ("writer", "answers", "has_leaves"),
    [
        (in_field, {"labels": NUMBERS}, False),
        (in_column, {"labels": NUMBERS}, False),
        (in_two_columns, {"labels": NUMBERS}, False),
        (in_two_columns, {"labels": NUMBERS, "labels_from": "3", "leaves_from": "column_4"}, True),
        (in_intensity, {"labels": NUMBERS}, False),
        (as_leaf_numbers, {"labels": "1=stem,2+=leaf"}, True),
        (with_instances, {"labels": NUMBERS}, True),
        (as_words, {}, False),
        (as_ppf, {}, True),
        (in_our_parquet, {}, False),
        (as_colours, {"labels": "#0000FF=Stem, #00ff00=leaf"}, False),
        (in_side_files, {"labels": NUMBERS}, True),
        (in_side_folder, {"labels": NUMBERS}, False),
        (in_own_folder, {"labels": NUMBERS}, False),
        (organ_files, {}, True),
        (organ_folders, {}, True),
        (numbered_files, {"labels": "1=stem,*=leaf"}, True),
    ],
)
def test_each_way_of_storing_labels(writer, answers, has_leaves, tmp_path):
    import_dataset(write_lab(tmp_path, writer, plants=(1, 2)), "lab", **answers)
    scans = load_dataset("lab").split("all")
    assert scans.plants == ["P01", "P01", "P02", "P02"]
    scan, written = scans[2], plant(21)
    ours, theirs = np.lexsort(scan.xyz.T), np.lexsort(written.xyz.T)
    assert scan.classes == ("stem", "leaf")
    assert np.array_equal(scan.xyz[ours], written.xyz[theirs])
    assert np.array_equal(scan.labels[ours], written.organ[theirs])
    assert np.array_equal(scan.instances[ours], written.leaf[theirs]) if has_leaves else scan.instances is None
    assert (scan.rgb is not None) == (writer is in_field) and scan.intensity is None and not scan.fields


@pytest.mark.parametrize(
    "spell",
    [
        lambda rows: "\ufefflabel\r\n" + "\r\n".join(rows) + "\r\n\r\n",
        lambda rows: 'Labels of P01\n""\nclass\n' + "\n".join(f'"{row}.0"' for row in rows),
        lambda rows: ",0\n" + "".join(f"{index},{row}\n" for index, row in enumerate(rows)),
        lambda rows: "# saved by numpy\n" + "".join(f"{float(row):.18e}\n" for row in rows),
    ],
)
def test_side_files_as_people_save_them(spell, tmp_path):
    each = plant(0)
    write_ply(tmp_path / "P01.ply", each.columns)
    write(tmp_path / "P01.csv", spell(list(map(str, each.organ))).encode())
    assert np.array_equal(import_dataset(tmp_path, "lab", labels=NUMBERS).split("all")[0].labels, each.organ)


def test_a_gap_in_a_side_file_shifts_no_label(tmp_path):
    each = plant(0)
    write_ply(tmp_path / "P01.ply", each.columns)
    write(tmp_path / "P01.csv", "\n".join(["label", "#N/A", *map(str, each.organ[1:])]).encode())
    labels = import_dataset(tmp_path, "lab", labels="0=stem,*=leaf").split("all")[0].labels
    assert np.array_equal(labels, [-1, *each.organ[1:]])
    write(tmp_path / "P01.csv", "\n".join(["label", "", *map(str, each.organ[1:])]).encode())
    with pytest.raises(PhytosegError, match="209 values"):
        load_dataset("lab")


@pytest.mark.parametrize("rows", [209, 211])
def test_a_side_file_of_another_length_is_refused(rows, tmp_path):
    write_lab(tmp_path, in_side_files, plants=(1,))
    write_text(tmp_path / "P01_week2_SemanticLabels.txt", np.arange(rows) % 2)
    with pytest.raises(PhytosegError, match=f"{rows} values for 210 points"):
        import_dataset(tmp_path, "lab", labels=NUMBERS)


@pytest.mark.parametrize(("writer", "file"), [(in_field, "P02_week1.ply"), (in_column, "P02_week1.txt")])
def test_a_damaged_scan_is_not_passed_over(writer, file, tmp_path):
    path = write_lab(tmp_path, writer) / file
    path.write_bytes(path.read_bytes()[:1000] + b"\n1 2\n1 2 3 4 5\n")
    with pytest.raises(PhytosegError, match=file):
        import_dataset(tmp_path, "lab", labels=NUMBERS)


def test_the_grouping_is_shown_and_adding_scans_moves_no_plant(tmp_path, caplog):
    before = split_of(import_dataset(write_lab(tmp_path), "lab", labels=NUMBERS))
    assert sorted(before.values()) == ["test", "train", "train", "train", "val"]
    assert f"P03 ({before['P03']}): P03_week1, P03_week2" in caplog.text and "README.txt, traits.csv" in caplog.text

    write_lab(tmp_path, plants=range(6, 21), weeks=(1,))
    in_field(tmp_path / "later", "p3-Week 10", plant(0))
    dataset = load_dataset("lab")
    assert split_of(dataset).items() > before.items()
    assert dataset.split("all").plants.count("P03") == 3
    assert [len(set(dataset.split(name).plants)) for name in ("train", "val", "test")] == [14, 2, 4]


def test_the_description_can_be_edited(tmp_path, home):
    first = import_dataset(write_lab(tmp_path), "lab", labels=NUMBERS)
    assert first.card.private and not first.card.shareable
    path = home / "datasets" / "lab.json"
    split = dict.fromkeys(split_of(first), "train") | {"P05": "test"}
    edits = {"labels": "0=stalk:stem+flower,1=none", "split": split, "units": "cm", "licence": "cc-by-4.0"}
    path.write_text(json.dumps(json.loads(path.read_text()) | edits), encoding="utf-8-sig")
    dataset = load_dataset("lab")
    assert dataset.class_organs == {"stalk": ("stem", "flower")} and dataset.card.shareable
    scan = dataset.split("test")[0]
    assert (scan.id, scan.units, np.unique(scan.labels).tolist()) == ("P05_week1", "cm", [-1, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format_version": 2}', "newer phytoseg"),
        ('{"labels": "0=stem",}', "not valid JSON.*line 1"),
        ('{"lables": "0=stem"}', "'lables'"),
        ('{"split": {"P01": "tset"}}', "'split.P01'"),
        ("[]", "has a fault"),
    ],
)
def test_a_faulty_description_is_named(text, message, home):
    write(home / "datasets" / "lab.json", text.encode())
    with pytest.raises(PhytosegError, match=message):
        load_dataset("lab")


def test_the_split_and_the_plants_can_be_chosen(tmp_path):
    dataset = import_dataset(write_lab(tmp_path), "lab", labels=NUMBERS, test=["P1", "P02"], val=["P03"])
    assert split_of(dataset) == {"P01": "test", "P02": "test", "P03": "val", "P04": "train", "P05": "train"}
    assert set(import_dataset(None, "lab", test=["P05"]).split("test").plants) == {"P05"}
    assert set(load_dataset("lab").split("val").plants) == {"P03"}
    assert set(import_dataset(None, "lab", plant=r"_(week\d)").split("all").plants) == {"week1", "week2"}
    with pytest.raises(PhytosegError, match="no plant named 'P9'"):
        import_dataset(None, "lab", test=["P9"])


def test_a_split_that_came_with_the_files_is_used_but_never_divides_a_plant(tmp_path):
    write_lab(tmp_path, plants=(1, 2, 3))
    write(tmp_path / "train.txt", b"P01_week1\nP01_week2\nP02_week1\n")
    write(tmp_path / "test_list.txt", b"scans\\P02_week2.ply\r\nP03_week1.ply\r\nP03_week2.ply\r\n")
    assert split_of(import_dataset(tmp_path, "lab", labels=NUMBERS)) == {"P01": "train", "P02": "test", "P03": "test"}


def test_numbers_are_never_given_a_meaning_unasked(tmp_path, home):
    with pytest.raises(PhytosegError, match=r"(?s)28\.6% of points.*71\.4%.*--name lab .*--labels .?0=stem,1=leaf"):
        import_dataset(write_lab(tmp_path), "lab")
    assert not (home / "datasets").exists()


def test_a_new_value_is_asked_about(tmp_path):
    import_dataset(write_lab(tmp_path), "lab", labels=NUMBERS)
    in_field(tmp_path, "P09_week9", plant(0, flower=True))
    with pytest.raises(PhytosegError, match="leave out 2"):
        load_dataset("lab")
    assert load_dataset("lab", labels=f"{NUMBERS},2=flower").split("all").class_points["flower"] == 30
    assert load_dataset("lab").classes == ("stem", "leaf", "flower")


def test_a_new_cloud_without_labels_is_not_left_out_silently(tmp_path, caplog):
    import_dataset(write_lab(tmp_path), "lab", labels=NUMBERS)
    write_ply(tmp_path / "P01_week9.ply", plant(0).columns)
    assert len(load_dataset("lab").entries) == 10 and "P01_week9.ply" in caplog.text


def test_two_sets_of_values_are_asked_about(tmp_path):
    with pytest.raises(PhytosegError, match=r"(?s)column3  0, 1\n  column4  0, 1, 2, 3.*--labels-from .?column3"):
        import_dataset(write_lab(tmp_path, in_two_columns), "lab")


def test_several_clouds_per_plant_are_asked_about_once(tmp_path):
    archive = standins.write_rosex(tmp_path / "ROSE-X.zip", whole_too=True)
    with pytest.raises(PhytosegError, match=r"--files .s#_surface\.ply"):
        load_dataset("rosex", data_dir=archive, labels=standins.ROSEX_LABELS)
    import_dataset(archive, "rosex", files="*_whole.ply", labels=standins.ROSEX_LABELS)
    assert load_dataset("rosex").split("all").points == [480] * 11
    both = import_dataset(None, "rosex", files="*").split("test")
    assert both.plants == ["S268740", "S268740", "S268750", "S268750"]


def test_the_only_labelled_kind_of_cloud_needs_no_question(tmp_path):
    for number in range(11):
        write_ply(tmp_path / "raw" / f"rose{number}.ply", plant(number).columns)
        as_colours(tmp_path / "annotated", f"rose{number}", plant(number, flower=True))
    assert load_dataset("rosex", data_dir=tmp_path, labels=standins.ROSEX_LABELS).split("all").points == [240] * 11


def test_a_published_split_does_not_depend_on_which_files_came_first(tmp_path):
    clouds = standins.write_rosex(tmp_path / "all") / "ROSE-X" / "clouds"
    shutil.copytree(clouds, tmp_path / "some", ignore=shutil.ignore_patterns("S2687*"))
    load_dataset("rosex", data_dir=tmp_path / "some", labels=standins.ROSEX_LABELS)
    assert load_dataset("rosex", data_dir=clouds).split("test").ids == ["S268740_surface", "S268750_surface"]
    import_dataset(None, "rosex", test=["S268650_surface"])
    dataset = load_dataset("rosex")
    assert dataset.split("test").ids == ["S268650_surface"] and "chosen" in dataset.card.split


def test_a_name_is_not_taken_over(tmp_path):
    import_dataset(write_lab(tmp_path / "one"), "lab", labels=NUMBERS)
    other = write_lab(tmp_path / "two", as_words, plants=(8, 9))
    for name, message in [("conn", "is taken"), ("LAB", "is taken"), ("../x", "cannot name"), ("lab", "--force")]:
        with pytest.raises(PhytosegError, match=message):
            import_dataset(other, name)
    assert set(import_dataset(other, "lab", afresh=True).split("all").plants) == {"P08", "P09"}


def test_a_moved_folder_keeps_its_split(tmp_path):
    before = split_of(import_dataset(write_lab(tmp_path / "one"), "lab", labels=NUMBERS, test=["P04"]))
    (tmp_path / "one").rename(tmp_path / "two")
    assert split_of(load_dataset("lab")) == before
    with pytest.raises(PhytosegError, match="no longer in"):
        load_dataset("lab", labels="0=leaf,1=stem")
    assert split_of(import_dataset(tmp_path / "two", "lab")) == before


def test_folders_without_scans_or_labels_are_explained(tmp_path):
    write(tmp_path / "notes.txt", b"nothing here")
    with pytest.raises(PhytosegError, match="Found no point clouds"):
        import_dataset(tmp_path, "lab")
    write_ply(tmp_path / "P01.ply", plant(0).columns | natural_colour(plant(0)))
    with pytest.raises(PhytosegError, match="but no labels"):
        import_dataset(tmp_path, "lab")


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("maize", {"labels": "1=stem,*=leaf", "plant": r"^(.+)$"}),
        ("fieldmaize", {"labels": "stalk=stalk:stem+flower+fruit,leaf=leaf"}),
    ],
)
def test_the_importer_reads_real_files_as_their_own_loader_does(name, answers, shared):
    folder = shared / "data" / name
    imported, declared = (
        import_dataset(folder, "lab", **answers).split("all"),
        load_dataset(name, data_dir=folder).split("all"),
    )
    assert (imported.fingerprint, sorted(imported.plants)) == (declared.fingerprint, sorted(declared.plants))
