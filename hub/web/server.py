"""The server behind both `phytoseg app` and `streamlit run streamlit_app.py`."""

import asyncio
import gc
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import Route
from streamlit import config, runtime

from hub.console import output
from hub.web import jobs
from hub.web.access import OWN_MACHINE_UPLOAD_MB, own_host, read_policy
from hub.web.gate import Gate

SCRIPT = Path(__file__).with_name("script.py")
PLOTLY_FILE = "plotly.min.js"
SWEEP_SECONDS = 2

# `streamlit run` acts on these before it imports us, so .streamlit/config.toml repeats them.
START_OPTIONS = {
    "server.address": "127.0.0.1",
    "server.showEmailPrompt": False,
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "logger.hideWelcomeMessage": True,
}
PAGE_OPTIONS = {
    "server.maxUploadSize": OWN_MACHINE_UPLOAD_MB,  # The gate lowers it for each visitor.
    "server.fileWatcherType": "none",
    "client.toolbarMode": "minimal",
    "client.showErrorLinks": False,
    "client.disableDataExport": True,  # A table's own CSV export would hand names to spreadsheets as formulas.
    "runner.magicEnabled": False,
    "theme.baseFontSize": 15,
    "theme.paddingTop": "0.25rem",
    "theme.paddingBottom": "3rem",
    "theme.headingFontSizes": ["1.9rem", "1.4rem", "1.15rem"],
    "theme.metricValueFontSize": "1.6rem",
    "theme.light.primaryColor": "#00795A",
    "theme.light.secondaryBackgroundColor": "#F1F5F3",
    "theme.dark.primaryColor": "#12A37A",
    "theme.dark.backgroundColor": "#101614",
    "theme.dark.secondaryBackgroundColor": "#1D2623",
}


def app_arguments() -> dict[str, Any]:
    """The keyword arguments of `st.App(SCRIPT, ...)`."""
    read_policy()  # A wrong setting stops the start.
    routes = [Route("/{base:path}" + PLOTLY_FILE, send_plotly)]
    return {"lifespan": lifespan, "middleware": [Middleware(Gate)], "routes": routes}


def serve(host: str, port: int | None) -> None:
    """Run the app until it is interrupted. Without a port, the first free one from 8501 is taken."""
    options = {**START_OPTIONS, **PAGE_OPTIONS, "server.address": host, "server.port": port}
    st.App(SCRIPT, **app_arguments()).run(config=options)


def send_plotly(request: Request) -> FileResponse:
    """The 3D view's copy of plotly.js is the one in the Python package, so it needs no network."""
    script = files("plotly") / "package_data" / PLOTLY_FILE
    return FileResponse(str(script), media_type="text/javascript", headers={"Cache-Control": "max-age=86400"})


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    for name, value in PAGE_OPTIONS.items():
        config.set_option(name, value)
    # Streamlit looks up this machine's public address on the internet to judge any origin that it does not know.
    config.set_option("server.corsAllowedOrigins", [f"https://{name.lower()}" for name in read_policy().hosts])
    announce()
    sweeping = asyncio.create_task(free_closed_tabs())
    yield
    sweeping.cancel()
    jobs.cancel_all()


async def free_closed_tabs() -> None:
    """Streamlit lets go of a closed tab's uploads only when another tab closes, which may be days later."""
    sessions: Any = runtime.get_instance()._session_mgr
    while True:
        await asyncio.sleep(SWEEP_SECONDS)
        with sessions._storage_lock:
            expired = [info.session for _, info in sessions._session_storage._cache.expire()]
        if expired:
            while expired:
                expired.pop().shutdown()
            gc.collect()


def announce() -> None:
    """Print the owner's link, and open it on a machine with a screen."""
    policy = read_policy()
    base = f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
    link = f"http://{own_host()}:{st.get_option('server.port')}{base}/?token={policy.token}"
    output.print(f"phytoseg is running. Whoever opens this link is its owner:\n\n    {link}\n", soft_wrap=True)
    output.print("Without the token, people can browse and segment. Ctrl-C stops the app.", soft_wrap=True)
    if not policy.hosted and not st.get_option("server.headless"):
        asyncio.get_running_loop().run_in_executor(None, webbrowser.open, link)
