"""`streamlit run streamlit_app.py` starts the same server as `phytoseg app`."""

import streamlit as st

from hub.web import server

app = st.App(server.SCRIPT, **server.app_arguments())
