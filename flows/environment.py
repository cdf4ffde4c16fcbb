"""Set the environment variables that Prefect needs before it is imported or makes a request."""

import ipaddress
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from haulwatch.runtime import caches

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def prepare() -> None:
    """Child processes inherit these settings."""
    # When Python calls a flow with no server, Prefect starts one that any web page may call.
    os.environ.setdefault("PREFECT_SERVER_CORS_ALLOWED_ORIGINS", "http://127.0.0.1")
    _bypass_proxy(*LOOPBACK)
    with suppress(ValueError):  # The user's server may have another of this machine's addresses.
        host = ipaddress.ip_address(urlsplit(os.environ.get("PREFECT_API_URL", "")).hostname or "")
        if host.is_loopback or host.is_unspecified:
            _bypass_proxy(str(host))
    if "PREFECT_HOME" not in os.environ and not _has_prefect_home():
        os.environ["PREFECT_HOME"] = str(caches.private_folder() / "prefect")


def _bypass_proxy(*hosts: str) -> None:
    """Add hosts to the user's exceptions, so that a proxy sees neither results nor the password.

    httpx and websockets send even loopback requests to a proxy. Programs differ in which spelling
    of the variable they prefer, so both are set.
    """
    lower, upper = os.environ.get("no_proxy"), os.environ.get("NO_PROXY")
    for name, value in {"no_proxy": lower or upper, "NO_PROXY": upper or lower}.items():
        listed = [host.strip() for host in (value or "").split(",") if host.strip()]
        # A star exempts every host, but only if it stands alone.
        os.environ[name] = "*" if "*" in listed else ",".join(dict.fromkeys([*listed, *hosts]))


def _has_prefect_home() -> bool:
    """Return whether Prefect's default folder exists, with the user's profiles, or can be made."""
    if not caches.has_home():
        return False
    return (Path.home() / ".prefect").is_dir() or caches.has_home(os.W_OK)
