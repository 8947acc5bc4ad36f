"""What the user said about a folder, and how the folder was read in the end."""

from dataclasses import dataclass, field

from fwguide.base.errors import InputError
from fwguide.datasets.listing import some

FOLDERS = "folders"  # as `--labels`: each folder is a class
FILE_NAMES = "names"  # as `--labels`: the word before the number in cat.1.jpg is the class
TABLES = "tables"
FOLDERS_AND_TABLES = "folders and tables"  # each gives the classes of some of the images
NO_COLUMN = "none"  # as `--split-column`


@dataclass(frozen=True)
class Choices:
    """The flags of `fwguide data`, which settle what a folder alone does not."""

    labels: tuple[str, ...] = ()  # the paths of tables, or `FOLDERS`, or `FILE_NAMES`
    image_column: str | None = None
    label_column: str | None = None
    split_column: str | None = None
    exclude: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if {FOLDERS, FILE_NAMES} & set(self.labels) and (len(self.labels) > 1 or self.label_column):
            raise InputError(
                f"--labels {FOLDERS} and --labels {FILE_NAMES} cannot be combined with another "
                "--labels or with --label-column"
            )

    @property
    def label_tables(self) -> list[str]:
        return [name for name in self.labels if name not in (FOLDERS, FILE_NAMES)]


@dataclass(frozen=True)
class Reading:
    """Where a data set's classes and splits came from."""

    classes_from: str = FOLDERS  # or `FILE_NAMES`, `TABLES` or `FOLDERS_AND_TABLES`
    # For each table that was used: `file`, `image_column`, `label_column` and `split_column`.
    tables: list[dict[str, str | None]] = field(default_factory=list)
    train: list[str] = field(default_factory=list)  # empty if the folder marks no training split
    val: list[str] = field(default_factory=list)  # empty if the folder marks no validation split

    def describe(self) -> str:
        sources = {
            FOLDERS: "the folders' names",
            FILE_NAMES: "the files' names",
            TABLES: "a table",
            FOLDERS_AND_TABLES: "the folders' names and a table",
        }
        lines = [f"Classes: from {sources[self.classes_from]}"]
        for table in self.tables:
            parts = (part for part in ("image", "label", "split") if table[f"{part}_column"])
            columns = ", ".join(f"{part} column `{table[f'{part}_column']}`" for part in parts)
            lines.append(f"Table: {table['file']} ({columns})")
        lines.append(f"Training: {some(self.train) or 'the images outside validation'}")
        lines.append(f"Validation: {some(self.val) or 'a fifth of each class, held out'}")
        return "\n".join(lines)
