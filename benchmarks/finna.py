"""The Finna files of the many-labels benchmark, from a checkout of NatLibFi/Annif-corpora.

python -m benchmarks.finna Annif-corpora/subjects/yso-finna-en $MLC_DATA/finna
"""

import csv
import gzip
import hashlib
from collections import defaultdict
from pathlib import Path

import click

MOST_SUBJECTS, TEST_ROWS, TRAINING_ROWS = 30, 25_000, 606_000


def read_subjects(folder: Path) -> tuple[dict[str, str], dict[str, set[str]]]:
    """Each subject's name, and each title's subjects. A file has `URI name`, the name again, and titles."""
    names, subjects = {}, defaultdict(set)
    for path in folder.glob("*-en.txt"):
        first, *lines = path.read_text(encoding="utf-8").split("\n")
        label, name = path.name.removesuffix("-en.txt"), first.partition(" ")[2]
        names[label] = name
        for title in filter(None, (" ".join(line.split()) for line in lines[1:])):
            subjects[title].add(label)
    return names, subjects


@click.command()
@click.argument("source", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("target", type=click.Path(file_okay=False, path_type=Path))
def main(source: Path, target: Path) -> None:
    names, subjects = read_subjects(source)
    rows = [(title, "|".join(sorted(own))) for title, own in subjects.items() if len(own) <= MOST_SUBJECTS]
    if len(rows) <= TEST_ROWS:
        raise click.UsageError(f"{source} has only {len(rows):,} titles. Give subjects/yso-finna-en.")
    rows.sort(key=lambda row: hashlib.sha256(row[0].encode()).digest())
    target.mkdir(parents=True, exist_ok=True)
    for half, own in (("test", rows[:TEST_ROWS]), ("train", rows[TEST_ROWS:][-TRAINING_ROWS:])):
        with gzip.open(target / f"finna-{half}.csv.gz", "wt", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("title", "subjects"), *own])
    with (target / "finna-subjects.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("label", "name"), *sorted(names.items())])


if __name__ == "__main__":
    main()
