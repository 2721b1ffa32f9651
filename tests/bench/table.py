"""The one table that the benchmarks fill.

A benchmark calls row() for each figure, and exits with finish(). Alone it prints its own rows; under scripts/bench, all
rows are gathered in the file that $GANGWAY_ROWS names, and this program prints them together.
"""

import dataclasses
import json
import os
import sys
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Row:
    work: str
    measured: str
    target: str = ""
    # None where there is no target, or where it could not be judged.
    met: bool | None = None

    def cells(self) -> list[str]:
        return [self.work, self.measured, self.target, {True: "met", False: "MISSED", None: ""}[self.met]]


ROWS: list[Row] = []


def row(work: str, measured: str, target: str = "", met: bool | None = None) -> None:
    ROWS.append(Row(work, measured, target, met))
    print(f"  {work}: {measured}", flush=True)
    if gathered := os.environ.get("GANGWAY_ROWS"):
        with open(gathered, "a") as file:
            print(json.dumps(dataclasses.asdict(ROWS[-1])), file=file)


def show(rows: list[Row]) -> None:
    print("\n| Work | Measured | Target | |\n|---|---|---|---|")
    for each in rows:
        print(f"| {' | '.join(each.cells())} |")


def finish() -> int:
    """The exit status: 1 if a target was missed."""
    if "GANGWAY_ROWS" not in os.environ:
        show(ROWS)
    return int(any(each.met is False for each in ROWS))


if __name__ == "__main__":
    show([Row(**json.loads(line)) for line in Path(sys.argv[1]).read_text().splitlines()])
