"""Links that save a page's tables as CSV and its figures as SVG, for a written report.

Each holds its whole file, so the page stays one file and no stale figure lies beside it.
"""

import base64
import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

from markupsafe import Markup

from grader.report.escaping import one_line
from grader.report.models import Curve, Task1, Task1Set, Task2, Task2Matrix
from grader.report.svg import STYLES
from grader.world_map import WorldMap

WIDTH = 600  # pixels, about that of a page's text
LEGEND_LINE = 14
_TASK1_COLUMNS = (
    *("part", "gamma", "schedule", "scored", "played", "runs", "goal_reached", "functional"),
    *("mean_seconds", "mean_steps_per_trial", "total_reward", "optimal_total_reward"),
    *("goal_chance", "bar"),
)
_TASK2_COLUMNS = (
    *("name", "score", "max_score", "runs", "steps", "total_reward", "optimal_total_reward"),
    *("goal_chance", "reference_steps"),
)


def task1_table(task: Task1) -> Markup:
    return _results("task1", task.sets, _TASK1_COLUMNS)


def task2_table(task: Task2) -> Markup:
    return _results("task2", task.matrices, _TASK2_COLUMNS)


def policy(name: str, result: Task1Set, world: WorldMap) -> Markup:
    columns = zip(result.policy or [], result.values or [], strict=False)
    rows = ([world.name(state), *row] for state, row in enumerate(columns, world.first))
    return _csv(name, "policy", ["state", "action", "value"], rows)


def curves(name: str, what: str, titles: Sequence[str], lines: Sequence[Curve | None]) -> Markup:
    """Link to curves as CSV, with a row for each point, since they need not be sampled alike."""
    rows = (
        [title, "trial" if curve.by_episode else "step", k, value]
        for title, curve in zip(titles, lines, strict=True)
        if curve
        for k, value in zip(curve.k, curve.values, strict=False)
    )
    return _csv(name, what, ["curve", "by", "k", "value"], rows)


def figure(name: str, what: str, svg: Markup, legend: Sequence[str] = (), first: int = 0) -> Markup:
    """Link to a board or chart as an SVG file. `first` is its first line's style."""
    if not (found := re.fullmatch(r'(?s)<svg class="(.+?)" viewBox="(.+?)".*?>(.*)</svg>', svg)):
        return Markup()  # a world that cannot be drawn has no board
    kind, box, shapes = found.groups()
    left, top, width, height = map(int, box.split())
    keys = Markup().join(
        Markup(
            '<path class="series s{}" d="M32 {}h28"/>'
            '<text x="66" y="{}" style="text-anchor:start">{}</text>'
        ).format((first + line) % STYLES, y, y + 3, one_line(title))
        for line, title in enumerate(legend)
        for y in [height + LEGEND_LINE * line + LEGEND_LINE // 2]
    )
    height += LEGEND_LINE * len(legend)
    picture = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{left} {top} {width} {height}" '
        f'width="{WIDTH}" height="{WIDTH * height // width}" font-family="sans-serif">'
        f"<style>{_style()}</style>"
        f'<rect x="{left}" y="{top}" width="{width}" height="{height}" fill="#fff"/>'
        f'<g class="{kind}">{shapes}</g>{keys}</svg>\n'
    )
    return _link(name, what, "svg", "image/svg+xml", picture.encode())


@cache
def _style() -> str:
    """Return the figures' CSS with colours written out, as word processors need them."""
    folder = files("grader.report") / "templates"
    light_scheme = (folder / "page.css").read_text("utf-8").partition("}")[0]
    colours = dict(re.findall(r"--([\w-]+): (#\w+)", light_scheme))
    rules = re.sub(r"/\*.*?\*/\n", "", (folder / "shapes.css").read_text("utf-8"))
    return re.sub(r"var\(--([\w-]+)\)", lambda used: colours[used[1]], rules)


def _results(
    name: str, results: Sequence[Task1Set | Task2Matrix], columns: Sequence[str]
) -> Markup:
    used = [column for column in columns if any(getattr(r, column) is not None for r in results)]
    rows = (
        [*(getattr(result, column) for column in used), " ".join(map(str, result.path or []))]
        for result in results
    )
    return _csv(name, "table", [*used, "path"], rows)


def _csv(name: str, what: str, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    text = io.StringIO()
    csv.writer(text).writerows([heading, *rows])
    return _link(name, what, "csv", "text/csv", text.getvalue().encode())


def _link(name: str, what: str, ending: str, media_type: str, content: bytes) -> Markup:
    stem = re.sub(r"[^\w.]+", "-", f"{name} {what}")
    return Markup('<a download="{}.{}" href="data:{};base64,{}">{} ({})</a>').format(
        stem, ending, media_type, base64.b64encode(content).decode(), what, ending.upper()
    )
