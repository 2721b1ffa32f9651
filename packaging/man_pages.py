"""Writes a man page for each command and daemon from its --help, so that the two never differ.

usage: man_pages.py PROGRAMS MANDIR DOCDIR
"""

import gzip
import re
import subprocess
import sys
from pathlib import Path

DAEMONS = ["gangway-agent", "gangway-negotiator", "gangway-loadgen"]


def escaped(text: str) -> str:
    plain = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return r"\&" + re.sub(r"[^\x00-\x7f]", lambda match: rf"\[u{ord(match[0]):04X}]", plain)


def is_listing(lines: list[str]) -> bool:
    return all(line.startswith("  ") for line in lines)


def listing(lines: list[str]) -> list[str]:
    """A term is indented by two spaces. Its meaning follows after two more, or on lines indented further."""
    roff = []
    for line in lines:
        if line.startswith("   "):
            roff.append(escaped(line.strip()))
        else:
            term, _, meaning = line.strip().partition("  ")
            roff += [".TP", rf"\fB{escaped(term)}\fR", *([escaped(meaning.strip())] if meaning else [])]
    return roff


def page(name: str, section: int, help_text: str, related: list[str], manual: str) -> str:
    paragraphs = [paragraph.splitlines() for paragraph in help_text.strip().split("\n\n")]
    usage = next(lines for lines in paragraphs if lines[0].lower().startswith("usage:"))
    paragraphs.remove(usage)
    summary = " ".join(paragraphs[0])
    prose, lists = [], []
    for lines in paragraphs:
        if lines[0].endswith(":") and lines[1:] and is_listing(lines[1:]):
            lists += [f'.SH "{lines[0][:-1].upper()}"', *listing(lines[1:])]
        elif is_listing(lines):
            lists += [".SH OPTIONS", *listing(lines)]
        else:
            prose += [".PP", escaped(" ".join(lines))]
    return "\n".join([
        f'.TH {name.upper()} {section} "" Gangway', ".nh", ".ad l",
        ".SH NAME", rf"{name} \- {escaped(summary.partition('. ')[0].rstrip('.'))}",
        ".SH SYNOPSIS", escaped(" ".join(line.strip() for line in usage).partition(" ")[2]),
        ".SH DESCRIPTION", *prose[1:], *lists,
        '.SH "SEE ALSO"', escaped(", ".join(f"{other}(1)" for other in related)), ".PP", escaped(f"The manual is in {manual}."), ""])


def main(programs: Path, pages: Path, manual: str) -> None:
    def write(command: list[str], section: int) -> None:
        text = subprocess.run([programs / command[0], *command[1:], "--help"], check=True, stdout=subprocess.PIPE, text=True).stdout
        verbs = re.findall(r"^  ([a-z]\S*) ", text, re.M) if " COMMAND [OPTIONS]\n" in text else []
        name = "-".join(command)
        related = [f"{name}-{verb}" for verb in verbs] or ["gangway"]
        folder = pages / f"man{section}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.{section}.gz").write_bytes(gzip.compress(page(name, section, text, related, manual).encode(), mtime=0))
        for verb in verbs:
            write([*command, verb], section)

    write(["gangway"], 1)
    for daemon in DAEMONS:
        write([daemon], 8)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
