import json

import models
from loaders import write_scan
from loaders.datasets import DATASETS, import_dataset
from tests.support.app import become_owner, everything_sent, layer_sizes, open_page, rerun
from tests.support.results import bean


def test_a_fresh_install_lists_every_dataset_and_shows_generated_plants():
    page = open_page("datasets")
    assert set(page.dataframe[0].value["Dataset"]) == set(DATASETS)
    assert page.selectbox(key="dataset").value == "generated"
    assert {"stem", "leaf"} <= layer_sizes(page)[0].keys()


def test_every_absent_dataset_says_how_to_get_it():
    for name in DATASETS.keys() - {"generated"}:
        page = open_page("datasets", dataset=name)
        assert name in page.code[0].value and not page.button


def test_the_browser_shows_the_chosen_scan_and_the_class_balance(bean_datasets):
    page = open_page("datasets", dataset="beans")
    assert page.selectbox(key="scan").options == ["P0_day0", "P0_day1", "P1_day0", "P1_day1"]
    assert layer_sizes(page) == [{"stem": 100, "leaf": 300}]
    balance = json.loads(page.get("plotly_chart")[0].proto.spec)["data"]
    assert [bar["x"] for bar in balance] == [[400, 200, 400], [1200, 600, 1200]]
    page = rerun(page.segmented_control(key="colour").set_value("Leaves"))
    assert layer_sizes(page) == [{"leaf 1": 100, "leaf 2": 100, "leaf 3": 100, "not a leaf": 100}]


def test_semi_public_scans_are_shown_to_visitors_only_when_shared(bean_datasets, monkeypatch):
    assert not open_page("datasets", dataset="secret").get("bidi_component")
    monkeypatch.setenv("PHYTOSEG_APP_SHARE", "secret")
    assert layer_sizes(open_page("datasets", dataset="secret")) == [{"stem": 100, "leaf": 300}]


def test_visitors_learn_neither_the_name_of_a_labs_dataset_nor_its_folder(bean_datasets, tmp_path, monkeypatch):
    for number in range(5):
        write_scan(tmp_path / f"plant{number}.ply", bean(number))
    import_dataset(tmp_path, "trial7", labels="0=stem,1=leaf")
    monkeypatch.setenv("PHYTOSEG_APP_VISITORS_EVALUATE", "yes")
    assert "trial7" not in everything_sent(open_page("datasets", dataset="beans"))
    assert "trial7" not in everything_sent(open_page("evaluate"))

    monkeypatch.setenv("PHYTOSEG_APP_SHARE", "trial7")
    page = open_page("datasets", dataset="trial7")
    assert layer_sizes(page) == [{"stem": 100, "leaf": 300}]
    assert tmp_path.name not in everything_sent(page)

    (tmp_path / "plant0.ply").write_text("ply\n")
    assert tmp_path.name not in everything_sent(open_page("datasets", dataset="trial7"))
    become_owner(monkeypatch)
    assert tmp_path.name in everything_sent(open_page("datasets", dataset="trial7"))


def test_every_model_has_a_card_and_the_default_comes_first():
    commands = [code.value for code in open_page("models").code if "segment" in code.value]
    assert {command.split()[-1] for command in commands} == set(models.available())
    assert commands[0].endswith(models.DEFAULT)
