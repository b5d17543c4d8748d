"""The service's settings. Each is also a variable named FIELDSENSE_..., and a flag wins over it."""

import ipaddress
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic.functional_validators import field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from fieldsense.errors import UsageError
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.projects.workspace import PUBLISHED, Workspace

_PREFIX = "FIELDSENSE_"


def _split(given: Any) -> Any:
    return [each.rstrip("/") for each in given.replace(",", " ").split()] if isinstance(given, str) else given


_Names = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, frozen=True)

    models: Path | None = None
    with_shipped: bool = False
    birdnet: str | None = None
    workspace: Path | None = None
    projects: bool = True
    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8000, ge=0, le=65535)
    workers: PositiveInt = 1
    threads: PositiveInt | None = None
    queue: int = Field(64, ge=0)
    api_key: SecretStr | None = None
    cors_origins: _Names = []
    allowed_hosts: _Names = []
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"
    max_upload_bytes: PositiveInt = 256 << 20
    max_scan_bytes: PositiveInt = 4 << 30
    max_temporary_bytes: PositiveInt = 16 << 30
    max_scan_seconds: PositiveFloat = 25 * 3600
    max_parts: PositiveInt = 100
    max_audio_seconds: PositiveFloat = DEFAULT_LIMITS.max_audio_seconds
    max_pixels: PositiveInt = DEFAULT_LIMITS.max_pixels
    max_rows: PositiveInt = DEFAULT_LIMITS.max_rows
    max_projects: PositiveInt = Workspace.max_projects
    max_project_files: PositiveInt = Workspace.max_files
    max_workspace_bytes: PositiveInt = Workspace.max_bytes
    max_connections: PositiveInt = 4096
    max_uploads: PositiveInt = 128
    upload_idle_seconds: PositiveFloat = 60

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """An empty variable is an unset one, except the key.

        So is the FIELDSENSE_PORT=tcp://... that Kubernetes sets for a service named fieldsense.
        """
        return {
            name: value
            for name, value in given.items()
            if name == "api_key" or (value != "" and not str(value).startswith("tcp://"))
        }

    @field_validator("api_key")
    @classmethod
    def _is_usable(cls, key: SecretStr | None) -> SecretStr | None:
        if key is None:
            return None
        # Keys read from a file often end in a newline, which no header can carry.
        if not (text := key.get_secret_value().strip()):
            raise ValueError("it is empty; set a key, or unset the variable to serve without one")
        return SecretStr(text)

    @field_validator("allowed_hosts")
    @classmethod
    def _bare_names(cls, hosts: list[str]) -> list[str]:
        return [urlsplit(host if "//" in host else f"//{host}").hostname or host for host in hosts]

    def workspace_folder(self) -> Path:
        return (self.workspace or user_data_path("fieldsense", appauthor=False)).expanduser().absolute()

    def published_folder(self) -> Path | None:
        """None without projects or a given workspace, so that an open service gives nobody's models away."""
        has_projects = self.projects and (self.api_key is not None or is_loopback(self.host))
        return self.workspace_folder() / PUBLISHED if has_projects or self.workspace else None

    def limits(self) -> Limits:
        return Limits(
            max_audio_seconds=self.max_audio_seconds, max_pixels=self.max_pixels, max_rows=self.max_rows
        )


def read_settings(**flags: Any) -> Settings:
    try:
        return Settings(**flags)
    except ValidationError as error:
        # Not the error's own text, which would repeat the value and so a key.
        fault = error.errors()[0]
        name, cause = variable_for(str(fault["loc"][0])), fault["msg"].removeprefix("Value error, ")
        raise UsageError(f"the setting {name} is invalid: {cause}") from None


def variable_for(setting: str) -> str:
    return f"{_PREFIX}{setting}".upper()


def is_loopback(host: str) -> bool:
    """Whether this name or address can only mean the machine itself."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return f".{host.lower()}".endswith(".localhost")
