"""The manual holds together: links lead somewhere, and so does each page that the code or a message names."""

import re
import unittest
from pathlib import Path

from pool import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md"), *ROOT.glob("tests/**/*.md")])


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page: Path) -> list[str]:
    return [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)]


def leads_somewhere(source: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = source.parent / path if path else source
    return target.exists() and (not anchor or anchors(target).count(anchor) == 1)


class Manual(unittest.TestCase):
    def test_each_link_leads_to_one_place(self) -> None:
        links = [(page, link) for page in PAGES for link in re.findall(r"\]\(((?!https?:)[^)\s]+)\)", prose(page))]
        self.assertGreater(len(links), 100)
        self.assertEqual([f"{page.name}: {link}" for page, link in links if not leads_somewhere(page, link)], [])

    def test_the_readme_lists_each_page(self) -> None:
        table = (ROOT / "README.md").read_text().partition("\n## Manual")[2]
        self.assertEqual([page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in table], [])

    def test_the_code_names_only_pages_that_exist(self) -> None:
        folders = ["agents", "core", "examples", "launcher", "mpi", "negotiator", "packaging", "scripts", "tests"]
        files = [ROOT / "docs/openapi.yaml", *(file for folder in folders for file in (ROOT / folder).rglob("*") if file.is_file())]
        named = [(file, link) for file in files for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", file.read_text(errors="replace"))]
        self.assertGreater(len(named), 100)
        self.assertEqual([f"{file.name}: {link}" for file, link in named if not leads_somewhere(ROOT / "README.md", link)], [])


if __name__ == "__main__":
    unittest.main()
