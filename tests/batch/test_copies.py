import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.copies import disguised
from grader.batch.copies import CopyFinder, passages
from tests.support.files import ALICE, ROOT

AGENTS = {
    path.stem: path.read_text("utf-8")
    for kind in ("correct", "faulty")
    for path in sorted((ROOT / "tests" / "agents" / kind).glob("*.py"))
}
STARTER = (ROOT / "reference" / "loop.py").read_text("utf-8")  # far longer than any agent


def groups(work, without_points=()):
    finder = CopyFinder()
    for name, source in work.items():
        finder.add(name, [source], name not in without_points)
    return finder.groups()


@pytest.mark.parametrize("starter", ["", STARTER], ids=["alone", "in starter code"])
def test_each_disguised_copy_is_found_and_nothing_else(starter):
    work = {name: starter + source for name, source in AGENTS.items()}
    assert groups(work) == []
    copies = {f"copy of {name}": disguised(source) for name, source in work.items()}
    assert groups(work | copies) == [[name, f"copy of {name}"] for name in work]


def test_a_line_more_does_not_hide_a_copy():
    source = AGENTS["plain_numpy"]
    work = {"second": disguised(source), "third": disguised(f"{source}\nprint(1 + 1)\n")}
    assert groups(AGENTS | work) == [["plain_numpy", "second", "third"]]


def test_untouched_starter_code_is_no_copy():
    work = {name: STARTER + source for name, source in AGENTS.items()}
    idle = {"ann": STARTER, "bo": STARTER, "cy": f"# Cy\n{STARTER}"}
    assert groups(work | idle, without_points=idle) == []


def test_a_short_solution_is_listed_only_if_it_is_the_same_to_the_letter():
    work = {name: STARTER + source for name, source in AGENTS.items()}
    short = f"{STARTER}\nq += alpha * (target - q)\n"
    assert groups(work | {"ann": short, "bo": disguised(short), "cy": short}) == [["ann", "cy"]]


def test_a_disguised_sample_is_named():
    assert groups({"ann": disguised(ALICE)}) == [["the sample alice", "ann"]]


@given(st.lists(st.text("ab1 \n#'\"\\(=\ud800", max_size=80), max_size=4))
def test_any_text_can_be_compared(texts):
    work = dict(zip("abcd", texts, strict=False))
    assert all(len(set(group)) > 1 for group in groups(work))


@pytest.mark.parametrize("piece", ['"', "'''\\", "(", "a ", "\\", "rb"])
def test_broken_source_of_the_largest_size_is_read(piece):
    assert len(passages(piece * (500_000 // len(piece)))) < 20_000
