"""The writers' server, on a small site."""

import sys
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import psutil
from conftest import eventually

from fwguide.base import paths


def test_saving_a_page_or_a_script_rebuilds_the_served_site(project):
    docs = project.root / "docs"
    (docs / "conf.py").write_text("extensions = ['myst_parser', 'fwguide.site.extension']")
    (docs / "index.md").write_text("# First\n```{compare} t\n```\n")
    project.topic("t", jax="print(111)")

    def page():
        for link in server.net_connections():
            if link.status == psutil.CONN_LISTEN:
                address = f"http://127.0.0.1:{link.laddr.port}/index.html"
                with suppress(OSError), build_opener(ProxyHandler({})).open(address) as answer:
                    return answer.read().decode()
        return ""

    server = psutil.Popen([sys.executable, paths.SHIPPED / "docs/live.py", "--port=0"])
    try:
        eventually(lambda: "111" in page())
        assert "livereload.js" in page()
        assert {link.laddr.ip for link in server.net_connections()} == {"127.0.0.1"}
        project.topic("t", jax="print(222)")
        eventually(lambda: "222" in page())
        (docs / "index.md").write_text("# Second\n")
        eventually(lambda: "Second" in page())
    finally:
        for process in [server, *server.children(recursive=True)]:
            with suppress(psutil.Error):
                process.terminate()
        server.wait()
