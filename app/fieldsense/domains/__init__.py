"""The domains. Each module here but `declaration` declares one, as `DOMAIN`."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

from fieldsense.errors import UsageError

if TYPE_CHECKING:
    from fieldsense.domains.declaration import Domain

DOMAIN_NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__) if module.name != "declaration")


def domain_named(name: str) -> "Domain":
    if name not in DOMAIN_NAMES:
        raise UsageError(f"there is no domain {name!r}; choose from {', '.join(DOMAIN_NAMES)}")
    domain: Domain = import_module(f"{__name__}.{name}").DOMAIN
    return domain
