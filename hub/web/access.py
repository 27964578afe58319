"""Who is the owner, and what the host lets visitors do. The settings are environment variables: see docs/app.md."""

import ipaddress
import os
import secrets
from collections.abc import Mapping
from typing import Annotated

import streamlit as st
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from loaders.errors import PhytosegError
from loaders.formats.checks import MAX_POINTS

OWN_MACHINE_UPLOAD_MB = 2048
POINTS_PER_MB = 100_000
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")

_PREFIX = "PHYTOSEG_APP_"
_RANDOM_TOKEN = secrets.token_urlsafe(24)

Names = Annotated[tuple[str, ...], BeforeValidator(lambda text: text.replace(",", " ").split())]


class Policy(BaseModel):
    """The host's choices. Each is the variable `PHYTOSEG_APP_<NAME>`.

    Attributes:
        token: Whoever presents it is the owner.
        hosts: The names under which a proxy serves the app.
        share: The private datasets that visitors may see.
        visitors_evaluate: Whether visitors may start evaluations, whose results land on the board.
        upload_mb: The upload limit of visitors, and of everyone when the app is hosted.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    token: str = Field(_RANDOM_TOKEN, pattern=r"^[A-Za-z0-9_-]{16,}$", repr=False)
    hosts: Names = ()
    share: Names = ()
    visitors_evaluate: bool = False
    upload_mb: int = Field(200, gt=0, le=OWN_MACHINE_UPLOAD_MB)

    def is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(), self.token.encode())

    def is_owner(self, cookies: Mapping[str, str]) -> bool:
        return self.is_token(cookies.get(owner_cookie(), ""))

    @property
    def hosted(self) -> bool:
        """Whether people on other machines are meant to reach the app."""
        return bool(self.hosts) or not listens_on_loopback()

    def upload_limit_mb(self, owner: bool) -> int:
        return OWN_MACHINE_UPLOAD_MB if owner and not self.hosted else self.upload_mb


def read_policy() -> Policy:
    """The policy that the environment sets."""
    settings = {
        name.removeprefix(_PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(_PREFIX) and value
    }
    try:
        policy = Policy.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        known = ", ".join(_PREFIX + name.upper() for name in Policy.model_fields)
        reason = f"there is no such setting, only {known}" if first["type"] == "extra_forbidden" else first["msg"]
        raise PhytosegError(f"Correct the variable {_PREFIX}{str(first['loc'][0]).upper()}: {reason}.") from None
    if wrong := [name for name in policy.hosts if set(name) & set("/:*")]:
        raise PhytosegError(f"{_PREFIX}HOSTS takes host names only, such as hub.example.org, not {wrong[0]!r}.")
    return policy


def owner_cookie() -> str:
    """Browsers share cookies between ports, so two apps on one machine need two names."""
    return f"phytoseg-owner-{st.get_option('server.port')}"


def own_host() -> str:
    """The host by which this machine reaches the app."""
    address = st.get_option("server.address")
    return "127.0.0.1" if address in (None, "0.0.0.0", "::") else f"[{address}]" if ":" in address else address


def listens_on_loopback() -> bool:
    address = st.get_option("server.address") or ""
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"


class Viewer:
    """The rights of the person whose page is being drawn."""

    def __init__(self) -> None:
        policy = read_policy()
        self.owner = policy.is_owner(st.context.cookies.to_dict())
        self.may_evaluate = self.owner or policy.visitors_evaluate
        self.upload_limit_mb = policy.upload_limit_mb(self.owner)
        # A small compressed file can unpack to more points than the server has memory for.
        self.point_limit = MAX_POINTS if self.owner else min(MAX_POINTS, self.upload_limit_mb * POINTS_PER_MB)
        self.shared = frozenset(policy.share)

    def sees(self, dataset: str, private: bool) -> bool:
        """Whether a dataset, and what was made from it, may be shown."""
        return self.owner or not private or dataset in self.shared
