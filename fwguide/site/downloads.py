"""Every script as a file, as a notebook, and in a zip with the scripts that it works with."""

import re
import shlex
import shutil
from pathlib import Path

from fwguide import datasets
from fwguide.base import machine
from fwguide.site import routes
from fwguide.topics import catalog, installing
from fwguide.topics.catalog import Job, Topic

_DATA = f'''import tarfile
import urllib.request
from pathlib import Path

# This downloads the Imagenette data set. To use your own images, set FOLDER to a
# folder that holds train/<class>/*.jpg and val/<class>/*.jpg.
FOLDER = Path("imagenette2-160")
if not FOLDER.exists():
    archive, _ = urllib.request.urlretrieve("{datasets.IMAGENETTE_URL}")
    with tarfile.open(archive) as images:
        images.extractall(filter="data")'''
_RESTART = (
    "The first code cell installs the package versions that the example was tested with. "
    "On Colab, this replaces packages that are already loaded. If that happens, wait for the cell "
    "to finish, restart the kernel or session, and continue from the second code cell."
)
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def write(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for topic in catalog.topics():
        (folder / topic.name).mkdir(parents=True)
        for script in topic.scripts:
            path = folder / topic.name / script.filename
            path.write_text(installing.pinned(script.source), "utf-8")
            path.with_suffix(".ipynb").write_text(notebook(topic, script.name), "utf-8")
            if len(routes.files(steps := routes.steps(topic, script.name))) > 1:
                routes.write(path.with_suffix(".zip"), steps)


def job_of(topic: Topic, script: str) -> Job:
    """The run that a script's notebook repeats."""
    own = [job for job in topic.jobs if job.script.name == script]
    return min(own, key=lambda job: bool(job.settings.driver))


def notebook(topic: Topic, script: str) -> str:
    """A notebook that installs the script's packages, runs its prerequisites, then runs it."""
    from nbformat import v4  # it comes with the `docs` extra

    job = job_of(topic, script)
    *before, _ = jobs = list(catalog.with_needs([job]).values())
    packages = sorted({name for one in jobs for name in one.script.packages})
    code = [_install(packages)] if packages else []
    code += [_DATA] * any(one.uses_data for one in jobs)
    code += [cell for one in before for cell in _as_program(one)]
    # A kernel has its own command line, no file to start again, and a running event loop.
    is_program = re.search(r"\b(__file__|argv|argparse|sync_playwright)\b", job.script.source)
    code += _as_program(job) if is_program else _as_cells(job)

    cells = [v4.new_markdown_cell(_introduction(topic, job, before, packages), id="about")]
    cells += [v4.new_code_cell(text, id=f"cell-{i}") for i, text in enumerate(code)]
    return str(v4.writes(v4.new_notebook(cells=cells, metadata={"kernelspec": _KERNEL})))


def _introduction(topic: Topic, job: Job, before: list[Job], packages: list[str]) -> str:
    """The Markdown that opens a notebook: what it runs, how to start, and what else it needs."""
    opening = f"This notebook runs `{job.script.filename}`, an example from fwguide."
    if before:
        opening += " It first runs the scripts that create the files that the example reads."
    paragraphs = [f"# {topic.title}", opening]
    if packages:
        paragraphs.append(_RESTART)
    if needs := machine.needs(job.settings.requires):
        paragraphs.append(f"The example needs {', and '.join(needs)}.")
    return "\n\n".join(paragraphs)


def _install(packages: list[str]) -> str:
    lines = [f'    "{requirement}"' for requirement in installing.everything(packages)]
    return " \\\n".join(["%pip install --quiet", *lines])


def _text(job: Job) -> str:
    return installing.pinned(job.script.source, indirect=False)


def _variables(job: Job) -> list[str]:
    return [f"%env {name}={value}" for name, value in job.settings.env.items()]


def _as_cells(job: Job) -> list[str]:
    """One cell per region."""
    parts = re.split(r"(?m)^(?=# %% )", _text(job))
    return _variables(job) + [part.strip() for part in parts if part.strip()]


def _as_program(job: Job) -> list[str]:
    args = ['"{FOLDER}"' if arg == "{data}" else shlex.quote(arg) for arg in job.settings.args]
    command = " ".join(['!"{sys.executable}"', job.script.filename, *args])
    file = f"%%writefile {job.script.filename}\n{_text(job)}"
    check = 'assert not _exit_code, f"exit status {_exit_code}"'  # `!` alone would carry on
    return [*_variables(job), file, f"import sys\n\n{command}\n{check}"]
