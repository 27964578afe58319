"""Three journeys in real Chromium, against `streamlit run streamlit_app.py` with `Halves` as a plug-in."""

import time
import urllib.request
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks import browser
from leaderboard import read_stored
from leaderboard.store import save_result
from loaders import generate_plant, read_scan, write_scan
from loaders.datasets import import_dataset
from tests.support.app import HOSTILE, expected_labels
from tests.support.results import bean, make_result

pytestmark = pytest.mark.skipif(not browser.find_chromium(), reason="Chromium is not on PATH")
expect.set_options(timeout=90_000)

ROOT = Path(__file__).parents[3]
SCENES = """Object.entries(document.querySelector('[data-drawn]')._fullLayout)
    .filter(([name]) => name.startsWith('scene')).map(([, scene]) => scene._scene)"""
CAMERAS = f"() => {SCENES}.map((scene) => Object.values(scene.getCamera().eye))"
# After each drawing, Plotly animates the turntable for half a second and drops mouse moves meanwhile.
TAKES_THE_MOUSE = f"() => {SCENES}.every((scene) => scene.camera.view.lastT() < performance.now())"


@pytest.fixture(scope="module")
def server_home(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(autouse=True)
def same_home(home, server_home, monkeypatch):
    monkeypatch.setenv("PHYTOSEG_HOME", str(server_home))


@pytest.fixture(scope="module")
def app(server_home):
    plugin = server_home / "plugins" / "halves-1.dist-info"
    plugin.mkdir(parents=True)
    (plugin / "METADATA").write_text("Metadata-Version: 2.1\nName: halves\nVersion: 1\n")
    (plugin / "entry_points.txt").write_text("[phytoseg.models]\nhalves = tests.support.app:Halves\n")
    environment = {"PHYTOSEG_HOME": str(server_home), "PYTHONPATH": str(plugin.parent)}
    environment["STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL"] = "1"
    command = (*browser.PYTHON, "streamlit", "run", "streamlit_app.py", "--server.port", "0")
    with browser.running_app(environment, command, ROOT) as app:
        yield app


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as chromium:
        yield chromium


@pytest.fixture
def page(app, chromium):
    """A visitor's page. It must ask no other server for anything, and raise no error."""
    page, problems = browser.new_visitor(chromium), []
    page.on("pageerror", problems.append)
    page.on("request", lambda asked: asked.url.startswith((app.url, "blob:", "data:")) or problems.append(asked.url))
    yield page
    page.context.close()
    assert not problems


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.keyboard.type(option)
    page.get_by_role("option", name=option, exact=True).click()
    page.keyboard.press("Escape")


def holds_uploads(app):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{app.url}/_stcore/metrics") as metrics:
        return b"UploadedFileManager" in metrics.read()


def test_browse(app, page):
    result = make_result(HOSTILE, dataset="beans")
    save_result(result)
    page.goto(app.url)
    choose(page, "Dataset", "beans")
    page.get_by_role("tab", name="Heat map").click()
    page.wait_for_url("**tab=Heat*")

    page.goto(page.url)
    expect(page.get_by_test_id("stPlotlyChart").locator(".ytick").last).to_have_text(HOSTILE)
    page.get_by_role("tab", name="Ranking").click()
    expect(page.get_by_test_id("stDataFrame")).to_have_count(1)
    page.locator(".dvn-scroller").hover(position={"x": 40, "y": 50})
    page.locator(".dvn-scroller").click(position={"x": 40, "y": 52}, delay=100)
    page.wait_for_url(f"**/result?id={result.id}")
    expect(page.locator("h1")).to_have_text(f"{HOSTILE} on beans")
    assert page.locator("h1 img, h1 a, h1 b").count() == 0
    assert not browser.has_loaded_torch(app)


def test_upload_and_download(app, page, tmp_path):
    scan = generate_plant("cereal", seed=1, points=1500).scan
    write_scan(tmp_path / "my plant.ply", scan)
    page.goto(f"{app.url}/segment?model=halves&versus=majority&sample=Cereal")
    browser.wait_for_drawing(page)
    browser.upload(page, tmp_path / "my plant.ply")
    expect(page.get_by_text("1,500 points")).to_be_visible()
    browser.wait_for_drawing(page, after=1)

    page.wait_for_function(TAKES_THE_MOUSE)
    start = page.evaluate(CAMERAS)[0]
    box = page.locator("[data-drawn]").bounding_box()
    page.mouse.move(box["x"] + 200, box["y"] + 200)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 220, steps=3)
    page.mouse.up()
    page.wait_for_function(f"() => {{ const [a, b] = ({CAMERAS})(); return Math.abs(b[0] - {start[0]}) > 0.1 }}")
    turned = page.evaluate(CAMERAS)[1]
    drawn = browser.drawings(page)
    page.get_by_text("Confidence", exact=True).first.click()
    browser.wait_for_drawing(page, after=drawn)
    expect(page.locator("[data-drawn] .legendtext").first).to_have_text("under 50%")
    assert np.array(page.evaluate(CAMERAS)) == pytest.approx(np.array([turned, turned]), abs=0.01)

    browser.download_scan(page, tmp_path / "out.ply")
    labelled = read_scan(tmp_path / "out.ply")
    assert np.array_equal(labelled.xyz, scan.xyz)
    assert np.array_equal(labelled.fields["pred_organ"], expected_labels(scan.xyz))
    page.keyboard.press("Escape")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").first.click()
    assert download.value.suggested_filename == "my plant.traits.leaves.csv"
    assert "inclination" in download.value.path().read_text(encoding="utf-8")

    assert holds_uploads(app)
    page.close()
    deadline = time.monotonic() + 90
    while holds_uploads(app):
        assert time.monotonic() < deadline, "the upload outlived its tab"
        time.sleep(0.5)


def test_evaluate(app, page, tmp_path, server_home):
    for number in range(5):
        write_scan(tmp_path / f"plant{number}.ply", bean(number))
    import_dataset(tmp_path, "trial", labels="0=stem,1=leaf", test=["plant0"])
    page.goto(f"{app.url}/evaluate")
    expect(page.get_by_text("Only the owner")).to_be_visible()

    (server_home / "hold").touch()
    page.goto(f"{app.url}/evaluate?model=halves&token={app.token}")
    choose(page, "Dataset", "trial")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("halves on trial")).to_be_visible()
    page.reload()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    assert app.token not in page.url
    (server_home / "hold").unlink()

    page.get_by_role("link", name="Open result").click()
    [row] = [row for row in read_stored().rows if row.name == "halves"]
    expect(page.get_by_text(f"mIoU {row.miou:.1f}, accuracy")).to_be_visible()
    page.get_by_test_id("stRadio").get_by_text("plant0").click()
    expect(page.locator("[data-drawn] .legendtext").filter(has_text="wrong")).to_be_visible()
