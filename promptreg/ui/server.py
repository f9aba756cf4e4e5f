"""Starts the dashboard's server."""

import json
import os
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ipaddress import ip_address
from urllib.parse import urlsplit

from promptreg.errors import PromptregError
from promptreg.locations import APP_FOLDER
from promptreg.model.run import Run
from promptreg.store.catalog import Catalog
from promptreg.store.people import People
from promptreg.store.workspace import ENVIRONMENT_VARIABLE, Workspace

LANDING_VARIABLE = "PROMPTREG_LANDING"
_OPEN_VARIABLE = "PROMPTREG_OPEN_BROWSER"
BANNER_VARIABLE = "PROMPTREG_BANNER"
PUBLIC_URL_VARIABLE = "PROMPTREG_PUBLIC_URL"


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost"


def require_sign_in_to_share(workspace: Workspace, host: str, public_url: str | None) -> None:
    if public_url and (
        urlsplit(public_url).scheme not in ("http", "https") or not urlsplit(public_url).hostname
    ):
        raise PromptregError("--public-url takes an address such as https://evals.example.com.")
    if (public_url or not is_loopback(host)) and all(
        user.revoked for user in People(workspace.ledger).users()
    ):
        raise PromptregError(
            f"Others could reach the dashboard at {public_url or host}, so it needs sign-in first. "
            'Add someone with "promptreg user add NAME --role lead".'
        )


def serve(
    workspace: Workspace,
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    public_url: str | None = None,
    open_browser: bool = True,
    landing: tuple[Run, Run] | None = None,
    banner: str = "",
) -> None:
    """Runs until interrupted. `landing` is the comparison that the first screen shows."""
    from streamlit.web import cli

    os.environ[ENVIRONMENT_VARIABLE] = str(workspace.path)
    os.environ[BANNER_VARIABLE] = banner
    if landing:
        os.environ[LANDING_VARIABLE] = json.dumps([Catalog.reference(run) for run in landing])
    # With a name to print, Streamlit does not ask an outside service for this machine's public address.
    shown = "localhost" if host in ("0.0.0.0", "::") else host
    flags = {
        "server.address": host,
        "browser.serverAddress": shown,
        "browser.gatherUsageStats": "false",
        "server.port": port,
    }
    if public_url:
        os.environ[PUBLIC_URL_VARIABLE] = public_url
    if public_url or host not in ("127.0.0.1", "localhost", "::1"):
        flags["server.allowedHosts"] = "*"  # the guard checks every request's Host itself
    os.environ[_OPEN_VARIABLE] = "yes" if open_browser else ""
    arguments = [f"--{name}={value}" for name, value in flags.items() if value is not None]
    cli.main(["run", str(APP_FOLDER / "app.py"), *arguments], prog_name="streamlit")


@asynccontextmanager
async def opening_browser(_app: object) -> AsyncIterator[None]:
    """Streamlit opens no browser for an st.App. By now the port is bound, and known."""
    from streamlit import config

    if os.environ.get(_OPEN_VARIABLE):
        host = config.get_option("browser.serverAddress")
        own = f"http://{f'[{host}]' if ':' in host else host}:{config.get_option('server.port')}"
        threading.Thread(
            target=webbrowser.open, args=[os.environ.get(PUBLIC_URL_VARIABLE, own)], daemon=True
        ).start()
    yield
