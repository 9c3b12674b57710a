"""How long the list of copies is for real classes, and how many disguised copies it finds.

A class is a folder with a folder for each student. Their code is parsed in this process, and
never run. Each student's is disguised in turn, and added to the class.

    python -m benchmarks.copies CLASS...
"""

import argparse
import ast
import json
import warnings
from contextlib import suppress
from pathlib import Path

from grader.batch.copies import CopyFinder


def disguised(source: str) -> str:
    """With other names, no comments, another layout and a docstring."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    names: dict[str, str] = {}
    for node in ast.walk(tree):
        for field in ("id", "arg", "attr", "name", "asname", "module"):
            if isinstance(name := getattr(node, field, None), str) and name.isidentifier():
                setattr(node, field, names.setdefault(name, f"v{len(names)}"))
    return f'"""All my own work."""\n# Truly.\n{ast.unparse(tree)}'


def code_of(path: Path) -> str:
    text = path.read_text("utf-8-sig", "replace")
    if path.suffix == ".py":
        return text
    cells = ("".join(c["source"]) for c in json.loads(text)["cells"] if c["cell_type"] == "code")
    lines = "\n".join(cells).splitlines()
    return "\n".join(line for line in lines if not line.lstrip().startswith(("%", "!")))


def groups(work: dict[str, list[str]]) -> list[list[str]]:
    finder = CopyFinder()
    for name, sources in work.items():
        finder.add(name, sources)
    return finder.groups()


def main() -> None:
    parser = argparse.ArgumentParser(description="Look for copies in classes of real solutions.")
    parser.add_argument("classes", type=Path, nargs="+")
    print("students  listed  disguised copies found  class")
    for folder in parser.parse_args().classes:
        work = {
            student.name: [code_of(p) for p in student.rglob("*") if p.suffix in (".py", ".ipynb")]
            for student in sorted(folder.glob("*/"))
        }
        found = []
        for name, sources in work.items():
            with suppress(SyntaxError):
                with_copy = groups(work | {"": list(map(disguised, sources))})
                found.append(any(name in group and "" in group for group in with_copy))
        listed = sum(map(len, groups(work)))
        print(f"{len(work):8}  {listed:6}  {f'{sum(found)} of {len(found)}':>22}  {folder.name}")


if __name__ == "__main__":
    main()
