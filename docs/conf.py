"""Sphinx's settings. Build with `fwguide site`, which computes the results first."""

from jupyter_client import KernelManager

from fwguide.site.hosting import Hosting

# On Windows the cells' kernel listens on loopback, and warns unless that is encrypted.
KernelManager.transport_encryption.default_value = "auto"

project = "fwguide"
author = "The fwguide contributors"
copyright = "the fwguide contributors, under the MIT licence"

extensions = ["myst_nb", "sphinx_copybutton", "sphinxext.opengraph", "fwguide.site.extension"]
exclude_patterns = ["_build", "cells", "data"]
myst_enable_extensions = ["attrs_block", "colon_fence", "deflist"]
myst_heading_anchors = 3

# Cells only read finished results, so they run whenever their page is read. MyST-NB's own
# cache would not notice a new result.
nb_execution_mode = "inline"
nb_execution_raise_on_error = False  # a warning fails the build too, and shows the traceback
nb_execution_show_tb = True
nb_execution_timeout = 120
nb_output_stderr = "remove-warn"
nb_remove_code_source = True
nb_eval_name_regex = ".+"

copybutton_selector = "div:not(.fw-output, .fw-code) > div.highlight > pre"

html_theme = "sphinx_book_theme"
html_title = "fwguide"
html_static_path = ["_static"]
html_favicon = "_static/favicon.svg"
html_css_files = ["site.css", "diagrams.css"]
html_copy_source = False
html_context = {"default_mode": "auto"}
html_theme_options = {
    "use_download_button": False,
    "use_fullscreen_button": False,
    "navbar_persistent": [],
    "show_navbar_depth": 0,  # chapters are folded
    "pygments_light_style": "a11y-high-contrast-light",
    "pygments_dark_style": "a11y-high-contrast-dark",
}

# Every address comes from `fwguide site --url --repository`; without them there is none.
_host = Hosting.current()
html_baseurl = ogp_site_url = _host.page("")
ogp_image = "_static/preview.png" if _host.url else None
ogp_social_cards = {"enable": False}
if _host.repository:
    html_theme_options |= {
        "repository_url": f"https://github.com/{_host.repository}",
        "use_repository_button": True,
    }
