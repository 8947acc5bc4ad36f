"""A script with the others that come before and after it, as one download."""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from fwguide.topics import catalog, installing
from fwguide.topics.catalog import Job, Topic

FOLDER = "FOLDER is your folder of images. It holds train/<class>/*.jpg and val/<class>/*.jpg."


def _first_typed(topic: Topic, script: str) -> list[Job]:
    """The script's first run that a reader could type, if it has one."""
    return [job for job in topic.jobs if job.command and job.script.name == script][:1]


def steps(topic: Topic, script: str) -> list[Job]:
    """The runs that make what a script reads, its own, and those that read what it writes."""
    own = _first_typed(topic, script)
    followers = [job for job in topic.jobs if job.command and own and own[0].id in job.needs]
    jobs = catalog.with_needs(own + followers).values()
    return [job for job in jobs if job.command]


def files(jobs: list[Job]) -> dict[str, str]:
    return {job.script.filename: job.script.source for job in jobs}


def write(path: Path, jobs: list[Job]) -> None:
    """A zip of the scripts, and a note on how to run them."""
    note = (
        "Run the commands below in this order, in one folder.\n"
        "The comment at the top of each script lists the packages that it needs.\n"
        "If you use `uv run` instead of `python`, uv installs those packages for you.\n\n"
    )
    note += "".join(f"    {job.command}\n" for job in jobs)
    note += f"\n{FOLDER}\n" * any(job.uses_data for job in jobs)
    contents = {name: installing.pinned(source) for name, source in files(jobs).items()}
    with ZipFile(path, "w") as archive:
        for name, text in (contents | {"README.txt": note}).items():
            archive.writestr(ZipInfo(f"{path.stem}/{name}"), text, ZIP_DEFLATED)


def preface(topic: Topic, script: str) -> str:
    """Comments for a copied listing that reads files or arguments: how to run it."""
    own = _first_typed(topic, script)
    if not own:
        return ""
    *before, job = (step for step in catalog.with_needs(own).values() if step.command)
    if not (before or job.settings.args or job.settings.env):
        return ""
    lines = []
    if before:
        lines.append(
            "This code reads files from other scripts. Run those first, in the same folder:"
        )
    lines += [f"    {step.command}" for step in before]
    lines += [f"Save this code as {job.script.filename} and run: {job.command}"]
    lines += [FOLDER] * any(step.uses_data for step in [*before, job])
    return "".join(f"# {line}\n" for line in lines)
