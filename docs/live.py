"""Serve the site on loopback; rebuild it and reload the browser whenever a source is saved."""

import argparse
import subprocess
import sys

from livereload import Server

from fwguide.base import paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="The rest goes to `fwguide site`.")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--out", default=str(paths.site()))
    args, site_arguments = parser.parse_known_args()

    def build() -> int:
        # After a failure the server stays up, and the next save tries again.
        command = [sys.executable, "-m", "fwguide", "site", "--out", args.out, *site_arguments]
        return subprocess.call(command)

    if (status := build()) > 1:  # bad usage, or interrupted
        sys.exit(status)
    server = Server()
    folders = [path for path in paths.docs().iterdir() if path.is_dir() and path.name != "_build"]
    for path in [paths.docs() / "*.*", paths.examples(), *folders]:
        server.watch(str(path), build)
    server.serve(host="127.0.0.1", port=args.port, root=args.out)


if __name__ == "__main__":
    main()
