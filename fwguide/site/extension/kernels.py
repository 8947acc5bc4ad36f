"""Connect to each page's kernel through socket files, so that two kernels never share a port.

Jupyter picks free TCP ports and binds them later, and another kernel can take one in between.
"""

import os
import shutil
import tempfile
from typing import Any

from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

_LONGEST_FOLDER = 70  # bytes; a socket's whole path may have only about 100


class SocketFileKernelManager(AsyncKernelManager):
    """A kernel whose sockets are files in a temporary folder of its own."""

    def __init__(self, **settings: Any) -> None:
        fits = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_FOLDER
        self._folder = tempfile.mkdtemp(prefix="fwguide-", dir=None if fits else "/tmp")
        super().__init__(transport="ipc", ip=os.path.join(self._folder, "kernel"), **settings)

    def cleanup_ipc_files(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def avoid_ports() -> None:
    """Use socket files for every kernel that this process starts. Windows has none."""
    if os.name == "posix":
        # MyST-NB creates the client itself, and has no setting for the class of its manager.
        NotebookClient.kernel_manager_class = SocketFileKernelManager  # type: ignore[assignment]
