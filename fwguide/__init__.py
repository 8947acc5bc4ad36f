"""Results of the guide's examples, and tables and charts to show them in a notebook."""

from importlib import import_module
from typing import Any

# Imported on first use: an example's process loads this package too, and must find
# nothing imported that plain `python` would not have.
_PUBLIC = {
    "load": "fwguide.api",
    "build_info": "fwguide.api",
    "benchmarks": "fwguide.api",
    "rows": "fwguide.api",
    "Link": "fwguide.report.html",
    "trend_chart": "fwguide.report.trends",
    "timeline_chart": "fwguide.report.trends",
    "source_note": "fwguide.report.trends",
    "source_link": "fwguide.report.trends",
    "guard": "fwguide.api",
    "difference": "fwguide.agreement",
    "differs": "fwguide.agreement",
    "installed_size": "fwguide.machine",
    "about_run": "fwguide.report.timings",
    "timing_chart": "fwguide.report.timings",
    "timing_table": "fwguide.report.timings",
    "ratio_table": "fwguide.report.timings",
    "table": "fwguide.report.html",
    "trap_index": "fwguide.report.traps",
    "label": "fwguide.frameworks",
    "line_chart": "fwguide.report.charts",
    "bar_chart": "fwguide.report.charts",
    "number": "fwguide.report.text",
    "InputError": "fwguide.errors",
    "ExampleError": "fwguide.errors",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'fwguide' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)


def __dir__() -> list[str]:
    return __all__
