"""A model whose answers are known, and a way to open the app's pages without a browser."""

import base64
import json
import time

import numpy as np
import streamlit as st
from streamlit.runtime.context import StreamlitCookies
from streamlit.testing.v1 import AppTest

from hub.web.access import owner_cookie, read_policy
from hub.web.server import SCRIPT
from loaders.organs import LEAF, STEM
from loaders.storage import data_home
from models import Segmenter

HOSTILE = "![x](http://127.0.0.1/x) <b>y</b> :red[z] `q` www.a.org"


def expected_labels(xyz):
    return np.where(xyz[:, 0] < np.median(xyz[:, 0]), STEM, LEAF)


class Halves(Segmenter):
    """Calls the left half stem and the right half leaf. It waits while the file `hold` is in PHYTOSEG_HOME."""

    calls = 0

    @classmethod
    def load(cls, info, folder, batch_size):
        model = cls()
        model.info = info
        return model

    def label(self, scan, progress):
        Halves.calls += 1
        while (data_home() / "hold").exists():
            progress(1, 2)
            time.sleep(0.02)
        return expected_labels(scan.xyz), np.linspace(0.4, 1, len(scan), dtype=np.float32), None


def become_owner(monkeypatch):
    monkeypatch.setattr(type(st.context), "cookies", StreamlitCookies({owner_cookie(): read_policy().token}))


def open_page(name, **query):
    page = AppTest.from_file(SCRIPT, default_timeout=120).switch_page(f"views/{name}.py")
    page.query_params.update(query)
    return rerun(page)


def rerun(page_or_widget):
    page = page_or_widget.run()
    assert not page.exception
    return page


def everything_sent(page):
    """All that the browser gets, as text."""
    elements = [element for element in page.main if getattr(element, "proto", None) is not None]
    tables = [table.value.to_string() for table in page.dataframe]
    return "\n".join([*(str(element.proto) for element in elements), *tables])


def texts(page):
    return "\n".join(element.value for element in page.text)


def cloud(page):
    """The points of the 3D view: for each panel, the (M, 3) points of each layer by name."""
    [view] = page.get("bidi_component")
    panels = {}
    for trace in json.loads(json.loads(view.proto.json)["figure"])["data"]:
        xyz = np.stack([np.frombuffer(base64.b64decode(trace[axis]["bdata"]), np.float32) for axis in "xyz"], axis=1)
        panels.setdefault(trace["scene"], {}).setdefault(trace["name"] or trace["marker"]["color"], []).append(xyz)
    return [{name: np.concatenate(shades) for name, shades in panel.items()} for panel in panels.values()]


def layer_sizes(page):
    return [{name: len(xyz) for name, xyz in panel.items()} for panel in cloud(page)]
