import json

import pytest

import hub
from hub.web.widgets import plain
from leaderboard import store
from leaderboard.ranking import SUITE
from tests.support.app import HOSTILE, become_owner, everything_sent, layer_sizes, open_page, rerun, texts
from tests.support.results import make_result

TABS = ("Ranking", "Classes", "Speed", "Heat map", "Papers")


def save(*arguments, species="", sensor="", **options):
    result = make_result(*arguments, **options)
    benchmark = result.benchmark.model_copy(update={"species": species, "sensor": sensor})
    result = type(result)(benchmark=benchmark, method=result.method, run=result.run, per_scan=result.per_scan)
    store.save_result(result)
    return result


def figures(page):
    return [json.loads(chart.proto.spec) for chart in page.get("plotly_chart")]


def listed_models(page):
    return [list(table.value["Model"]) for table in page.dataframe]


@pytest.mark.parametrize("tab", TABS)
def test_each_tab_shows_something_on_a_fresh_install(tab):
    page = open_page("leaderboard", tab=tab)
    assert page.dataframe or page.get("plotly_chart") or page.info
    assert not texts(page)


def test_the_ranking_has_the_overall_table_and_one_for_each_benchmark(shipped):
    for name, hits in (("weak", 10), ("strong", 50)):
        for dataset, fingerprint in SUITE.items():
            save(name, (hits,) * 6, dataset=dataset, fingerprint=fingerprint)
    page = open_page("leaderboard")
    assert listed_models(page) == [["strong", "weak"]] * (1 + len(SUITE))
    assert list(page.dataframe[1].value["mIoU"]) == [100, round(100 * (10 / 50 + 50 / 90) / 2, 1)]


@pytest.mark.parametrize(
    ("link", "shown"),
    [
        ({"dataset": "peas"}, [["b"]]),
        ({"species": "lupin"}, [["a"]]),
        ({"species": "bean"}, [["a"], ["b"]]),
        ({"species": "bean", "sensor": "radar"}, [["b"]]),
    ],
)
def test_a_link_keeps_the_filters(shipped, link, shown):
    save("a", dataset="beans", species="bean, lupin", sensor="sonar")
    save("b", dataset="peas", species="bean", sensor="radar")
    assert listed_models(open_page("leaderboard", **link)) == shown


def test_the_charts_show_the_results_figures(shipped):
    results = [save("strong", (50,) * 6), save("weak", (10,) * 6)]
    [classes] = figures(open_page("leaderboard", tab="Classes"))
    assert {bar["name"]: bar["y"] for bar in classes["data"]}["stem"] == [100, 20]
    [speed] = figures(open_page("leaderboard", tab="Speed"))
    assert (speed["data"][0]["x"], speed["data"][0]["name"]) == ([600 / 0.01] * 2, "Test CPU, 2 cores")
    [heat] = figures(open_page("leaderboard", tab="Heat map"))
    assert heat["data"][0]["z"] == [[result.miou] for result in results]


@pytest.mark.parametrize("private", [{"dataset": "lab", "private": True}, {"trained_on": ["conn", "lab"]}])
def test_private_results_reach_visitors_only_when_shared(shipped, monkeypatch, private):
    result = make_result("hush", **private)
    method = result.method.model_copy(update={"private": "trained_on" in private})
    result = type(result)(benchmark=result.benchmark, method=method, per_scan=result.per_scan)
    store.save_result(result)

    def shown():
        pages = [open_page("leaderboard"), open_page("leaderboard", tab="Heat map"), open_page("result", id=result.id)]
        return ["hush" in everything_sent(page) for page in pages]

    assert shown() == [False] * 3
    monkeypatch.setenv("PHYTOSEG_APP_SHARE", "conn, other")
    assert shown() == [False] * 3
    monkeypatch.setenv("PHYTOSEG_APP_SHARE", "other, lab")
    assert shown() == [True] * 3
    monkeypatch.delenv("PHYTOSEG_APP_SHARE")
    become_owner(monkeypatch)
    assert shown() == [True] * 3


def test_a_damaged_record_is_named_to_the_owner_alone_and_hides_nothing(shipped, monkeypatch, home):
    save("sound")
    (store.results_folder() / "broken.json").write_text("{")
    assert home.name not in everything_sent(open_page("leaderboard"))
    become_owner(monkeypatch)
    page = open_page("leaderboard")
    assert "broken.json" in texts(page) and listed_models(page) == [["sound"]]


def test_names_reach_no_chart_or_page_as_markup(shipped):
    result = save(HOSTILE, dataset=HOSTILE, species=HOSTILE)
    for tab in TABS[1:4]:
        [figure] = figures(open_page("leaderboard", tab=tab))
        assert "&lt;b&gt;y" in json.dumps(figure) and "<b>y" not in json.dumps(figure)
    page = open_page("result", id=result.id)
    assert page.title[0].value == plain(f"{HOSTILE} on {HOSTILE}")
    assert not any("<b>y" in element.proto.body for element in page.get("html"))


@pytest.mark.parametrize("keep_predictions", [True, False])
def test_a_worst_scan_is_one_click_from_its_errors(shipped, bean_datasets, keep_predictions):
    result = hub.evaluate("majority", "beans")
    if not keep_predictions:
        store.predictions_path(store.result_path(result)).unlink()
    page = open_page("result", id=result.id)
    assert figures(page)[0]["layout"]["yaxis"]["ticktext"] == ["stem", "leaf"]
    page = rerun(page.radio[0].set_value("P1_day0"))
    assert layer_sizes(page) == [{"stem": 100, "leaf": 300}, {"leaf": 400}, {"wrong": 100, "right": 300}]
    assert layer_sizes(open_page("result", **page.query_params)) == layer_sizes(page)


def test_a_result_whose_scans_are_absent_says_so_and_compares_plant_by_plant(shipped):
    first, second = save("a", (50,) * 6, dataset="conn"), save("b", (10,) * 6, dataset="conn")
    page = open_page("result", id=first.id)
    assert "not on this machine" in page.info[0].value
    page = rerun(page.selectbox(key="versus").set_value(second.id))
    assert list(page.dataframe[-1].value["Difference"]) == [round(first.miou - second.miou, 1)] * 6
