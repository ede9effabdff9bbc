"""A SQLAlchemy URL as a setting: kept secret, with SQLite files relative to the config."""

from typing import Annotated

from pydantic import AfterValidator, SecretStr, ValidationInfo

from connectors.settings import config_folder

_SQLITE_FILE = "sqlite:///"


def _anchored(url: SecretStr, info: ValidationInfo) -> SecretStr:
    text = url.get_secret_value()
    if "://" not in text:
        raise ValueError("write a database URL, such as sqlite:///plant.db or postgresql://host/database")
    if text.startswith(_SQLITE_FILE) and not text.startswith(f"{_SQLITE_FILE}file:"):
        return SecretStr(f"{_SQLITE_FILE}{config_folder(info) / text.removeprefix(_SQLITE_FILE)}")
    return url


DatabaseUrl = Annotated[SecretStr, AfterValidator(_anchored)]
