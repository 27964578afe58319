"""The script that Streamlit runs for every click: the frame round the pages."""

import logging
from pathlib import Path

import streamlit as st

from hub.web.access import Viewer
from hub.web.widgets import show_problem
from loaders.errors import PhytosegError

st.set_page_config(page_icon="🌱", layout="wide")
st.logo(Path(__file__).with_name("logo.svg"), size="large")
page = st.navigation(
    [
        st.Page("views/leaderboard.py", title="Leaderboard", icon=":material/leaderboard:", default=True),
        st.Page("views/segment.py", title="Segment", icon=":material/potted_plant:"),
        st.Page("views/evaluate.py", title="Evaluate", icon=":material/rule:"),
        st.Page("views/datasets.py", title="Datasets", icon=":material/database:"),
        st.Page("views/models.py", title="Models", icon=":material/hub:"),
        st.Page("views/result.py", title="Result", visibility="hidden"),
    ],
    position="top",
)
st.set_page_config(page_title=f"{page.title} · phytoseg")
try:
    page.run()
except PhytosegError as error:
    if Viewer().owner:
        show_problem(str(error))
    else:  # The message may name the server's files.
        logging.getLogger("phytoseg").warning("A visitor's page failed: %s", error)
        show_problem("The server could not show this. Its log tells the owner why.")
