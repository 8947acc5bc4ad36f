"""Find the scripts that run before and after a script, and pack them into one download."""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from fwguide.topics import catalog, installing
from fwguide.topics.catalog import Job, Topic

FOLDER = "FOLDER is your folder of images. It holds train/<class>/*.jpg and val/<class>/*.jpg."


def _first_job(topic: Topic, script: str) -> Job | None:
    """Return the script's first job that has a command which a reader could type."""
    return next((job for job in topic.jobs if job.command and job.script.name == script), None)


def _with_prerequisites(jobs: list[Job]) -> list[Job]:
    """Return the jobs and their prerequisites in running order, without any that has no command."""
    return [job for job in catalog.with_needs(jobs).values() if job.command]


def steps(topic: Topic, script: str) -> list[Job]:
    """Return a script's prerequisites, its own job, and the jobs that read the files it writes."""
    job = _first_job(topic, script)
    if job is None:
        return []
    followers = [other for other in topic.jobs if other.command and job.id in other.needs]
    return _with_prerequisites([job, *followers])


def files(jobs: list[Job]) -> dict[str, str]:
    """Return the source of each script that the jobs run, by the name of its file."""
    return {job.script.filename: job.script.source for job in jobs}


def write(path: Path, jobs: list[Job]) -> None:
    """Write a zip file with the jobs' scripts and a note on how to run them."""
    note = (
        "Run the commands below in this order, in one folder.\n"
        "The comment at the top of each script lists the packages that it needs.\n"
        "If you use `uv run` instead of `python`, uv installs those packages for you.\n\n"
    )
    note += "".join(f"    {job.command}\n" for job in jobs)
    if any(job.uses_data for job in jobs):
        note += f"\n{FOLDER}\n"
    contents = {name: installing.pinned(source) for name, source in files(jobs).items()}
    contents["README.txt"] = note
    with ZipFile(path, "w") as archive:
        for name, text in contents.items():
            archive.writestr(ZipInfo(f"{path.stem}/{name}"), text, ZIP_DEFLATED)


def preface(topic: Topic, script: str) -> str:
    """Return comments that say how to run a copied script, if it needs files or arguments."""
    job = _first_job(topic, script)
    if job is None:
        return ""
    prerequisites = _with_prerequisites([job])[:-1]
    if not (prerequisites or job.settings.args or job.settings.env):
        return ""
    lines = []
    if prerequisites:
        lines.append(
            "This code reads files from other scripts. Run those first, in the same folder:"
        )
        lines += [f"    {step.command}" for step in prerequisites]
    lines.append(f"Save this code as {job.script.filename} and run: {job.command}")
    if any(step.uses_data for step in [*prerequisites, job]):
        lines.append(FOLDER)
    return "".join(f"# {line}\n" for line in lines)
