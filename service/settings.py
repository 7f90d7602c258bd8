"""Every setting, read from `TANGENCY_*` variables. docs/operations.md describes them."""

import re
from functools import cached_property
from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, PositiveInt, SecretStr, field_validator
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, SettingsConfigDict

from tangency.limits import MIB, Limits
from workers.jobs.timing import Timing
from workers.storage import Quotas

PREFIX = "TANGENCY_"
SHORTEST_SECRET = 16
PATH_PREFIX = re.compile(r"(?!/(v1|docs|static|metrics|healthz|readyz)(/|$))(/\w[\w.~-]*)*", re.ASCII)
API_KEY = re.compile(rf"([\w.@-]{{1,64}}):([!-~]{{{SHORTEST_SECRET},}})", re.ASCII)


class Settings(BaseSettings, Limits, Quotas, Timing):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, hide_input_in_errors=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    workers: PositiveInt | None = None  # one for each core that we may use
    data_dir: Path = user_data_path("tangency")
    path_prefix: str = ""
    trusted_proxies: str = "127.0.0.1,::1"
    api_keys: SecretStr | None = None
    redis_url: SecretStr | None = None
    redis_server: Path | None = None
    redis_max_bytes: PositiveInt = 4096 * MIB
    max_bytes_in_flight: PositiveInt = 512 * MIB
    log_level: str = Field("info", pattern="^(debug|info|warning|error)$")

    @field_validator("path_prefix")
    @classmethod
    def _check_prefix(cls, prefix: str) -> str:
        if not PATH_PREFIX.fullmatch(prefix := prefix.rstrip("/")):
            raise ValueError("it must be a path such as /tangency, and not start as one of the routes does")
        return prefix

    @field_validator("port", mode="before")
    @classmethod
    def _skip_service_link(cls, port: object) -> object:
        """Kubernetes sets TANGENCY_PORT=tcp://... wherever a Service is named `tangency`."""
        if isinstance(port, str) and port.startswith("tcp://"):
            raise PydanticUseDefault
        return port

    @field_validator("api_keys")
    @classmethod
    def _check_keys(cls, keys: SecretStr | None) -> SecretStr | None:
        _owners_by_secret(keys)
        return keys

    @field_validator("redis_url")
    @classmethod
    def _check_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url:
            from workers.connections import (
                address_of,
            )  # the commands that need no Redis never load its client

            address_of(url.get_secret_value())
        return url

    @cached_property
    def owners_by_secret(self) -> dict[str, str]:
        return _owners_by_secret(self.api_keys)

    @cached_property
    def limits(self) -> Limits:
        """The limits alone, for code that may store or show them."""
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})


def _owners_by_secret(keys: SecretStr | None) -> dict[str, str]:
    owners: dict[str, str] = {}
    for number, entry in enumerate(keys.get_secret_value().split(",") if keys else [], 1):
        if not (key := API_KEY.fullmatch(entry.strip())):
            raise ValueError(
                f"key {number} must be owner:secret, with a secret of at least {SHORTEST_SECRET} characters "
                "and no spaces. `openssl rand -hex 24` makes a good one"
            )
        owner, secret = key.groups()
        if owners.setdefault(secret, owner) != owner:
            raise ValueError(f"key {number} has the same secret as another owner's")
    return owners
