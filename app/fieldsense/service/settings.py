"""The service's settings. Each is also a variable named FIELDSENSE_..., and a flag wins over it."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from fieldsense.errors import UsageError
from fieldsense.media.limits import DEFAULT_LIMITS, Limits

_PREFIX = "FIELDSENSE_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, frozen=True)

    models: Path | None = None
    with_shipped: bool = False
    birdnet: str | None = None
    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8000, ge=0, le=65535)
    workers: PositiveInt = 1
    threads: PositiveInt | None = None
    queue: NonNegativeInt = 64
    api_key: SecretStr | None = None
    cors_origins: Annotated[list[str], NoDecode] = []
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    max_upload_bytes: PositiveInt = 256 << 20
    max_scan_bytes: PositiveInt = 4 << 30
    max_temporary_bytes: PositiveInt = 16 << 30
    max_scan_seconds: PositiveFloat = 25 * 3600
    max_parts: PositiveInt = 100
    max_audio_seconds: PositiveFloat = DEFAULT_LIMITS.max_audio_seconds
    max_pixels: PositiveInt = DEFAULT_LIMITS.max_pixels
    max_rows: PositiveInt = DEFAULT_LIMITS.max_rows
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

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split(cls, origins: Any) -> Any:
        return (
            [each.rstrip("/") for each in origins.replace(",", " ").split()]
            if isinstance(origins, str)
            else origins
        )

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, level: str) -> str:
        return level.lower()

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
        name = variable_for(str(fault["loc"][0]))
        raise UsageError(
            f"the setting {name} is invalid: {fault['msg'].removeprefix('Value error, ')}"
        ) from None


def variable_for(setting: str) -> str:
    return f"{_PREFIX}{setting}".upper()
