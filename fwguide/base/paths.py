"""Where the examples, the pages and the cache are, in a checkout or an installation."""

import os
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).resolve().parents[1]
IN_CHECKOUT = not (PACKAGE / "bundled").is_dir()
SHIPPED = PACKAGE.parent if IN_CHECKOUT else PACKAGE / "bundled"  # examples, docs and pins


def _setting(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).resolve()


def examples() -> Path:
    return _setting("FWGUIDE_EXAMPLES", SHIPPED / "examples")


def docs() -> Path:
    return _setting("FWGUIDE_DOCS", SHIPPED / "docs")


def cells() -> Path:
    return docs() / "cells"


def cache() -> Path:
    default = SHIPPED / ".cache" if IN_CHECKOUT else user_cache_path("fwguide")
    return _setting("FWGUIDE_CACHE", default)


def site() -> Path:
    return docs() / "_build" / "html" if IN_CHECKOUT else Path("fwguide-site").resolve()
