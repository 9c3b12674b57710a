import contextlib
import subprocess
import sys

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from grader.assignment.matrix_files import read_matrix
from grader.assignment.matrix_text import parse_table
from grader.errors import UserError

SHAPE = (100, 4)
WHOLE = np.random.default_rng(0).integers(-20, 160, SHAPE)
WHOLE[98, 2] = 9999
REWARDS = WHOLE + 0.25


def table(matrix=REWARDS, separator=",", spell=str, index=None):
    rows = [[spell(value) for value in row] for row in matrix.tolist()]
    if index:
        rows = [[index(n), *row] for n, row in enumerate(rows)]
    return "".join(separator.join(row) + "\n" for row in rows)


def comma(value):
    return str(value).replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="rewards.csv"):
        path = tmp_path / name
        if isinstance(content, dict):
            scipy.io.savemat(path, content)
        elif isinstance(content, np.ndarray):
            np.save(path, content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_matrix(path, SHAPE)

    return read


SAVED = {
    "plain": table(),
    "bom and crlf": "\ufeff" + table().replace("\n", "\r\n"),
    "tabs": table(separator="\t"),
    "aligned": table(separator=" ", spell="{:16.7e}".format),
    "decimal commas": table(separator=";", spell=comma),
    "quoted decimal commas": table(spell=lambda value: f'"{comma(value)}"'),
    "thousands": table(spell='"{:,}"'.format),
    "spaced thousands": table(separator=";", spell=lambda v: comma(f"{v:_}").replace("_", "\xa0")),
    "minus sign": table().replace("-", "\u2212"),
    "title and header": "Rewards,2023,,\n,,,\nUp,Right,Down,Left\n" + table() + "\n\nSource: me\n",
    "sep line": "sep=;\n" + table(separator=";"),
    "empty rows and columns": ",,\n" + table(index=lambda n: "").replace("\n", ",,\n\n"),
    "pandas": ",0,1,2,3\n" + table(index=str),
    "numbered header": "1,2,3,4\n" + table(),
    "states from 1": "state,a1,a2,a3,a4\n" + table(index=lambda n: str(n + 1)),
    "named states": table(index="s{}".format),
    "sorted by another column": "".join(sorted(table(index=str).splitlines(keepends=True))),
    "columns in another order": "up,down,left,right\n" + table(REWARDS[:, [0, 2, 3, 1]]),
    "numbered columns swapped": "a2,a1,a3,a4\n" + table(REWARDS[:, [1, 0, 2, 3]]),
    "remarks": table().replace("\n", ",checked\n"),
    "accounting": table(spell=lambda value: str(value) if value >= 0 else f"({-value})"),
    "total": table(index=str) + "Total,1,2,3,4\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_text_as_people_save_it(read, form):
    np.testing.assert_array_equal(read(SAVED[form]), REWARDS)


def with_cell(text):
    rows = [line.split(",") for line in table().splitlines()]
    rows[6][2] = text
    return "a,b,c,d\n" + "\n".join(map(",".join, rows))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_cell("#REF!"), "row 7, column 3 .* '#REF!', not a number"),
        (with_cell('"1,5"'), "commas and points are mixed"),
        (table(WHOLE, ";", "{:,}".format), r"9,999 \(line 99\) may be a whole number"),
        (table(WHOLE, ";", "{:,}".format).replace(",", "."), r"9\.999 \(line 99\) may be"),
        (table(REWARDS.T), "4x100, but 100x4 is needed.*transposed"),
        (table(REWARDS[1:]), "99x4, but 100x4"),
        (table(REWARDS[:, :3], index=str), "100x3, but 100x4"),
        (table(np.hstack([REWARDS, REWARDS[:, :1]])), "100x5, but 100x4"),
        (table().encode("utf-16"), "not UTF-8"),
        ("#DIV/0!,1,2,3\n" + table(REWARDS[1:]), "row 1, column 1 .* '#DIV/0!'"),
        ("", "no numbers"),
        ("1," * 3_000_000, "larger than the limit of 5 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_text_names_the_cause(read, content, message):
    with pytest.raises(UserError, match=f"rewards.csv: .*{message}"):
        read(content)


def test_walls_may_be_infinite(read):
    assert read(with_cell("-Inf"))[6, 2] == -np.inf


@pytest.mark.parametrize("dtype", ["int16", "float32", ">f8"])
def test_number_types(read, dtype):
    stored = np.asfortranarray(WHOLE.astype(dtype))
    workspace = {"any_name": stored, "gamma": 0.9, "note": "hi", "grid": np.eye(10)}
    for found in (read(stored, "r.npy"), read(workspace, "r.MAT")):
        assert found.dtype == np.float64 and found.flags.c_contiguous
        np.testing.assert_array_equal(found, WHOLE)


def test_sparse_matrix(read):
    np.testing.assert_array_equal(read({"r": scipy.sparse.csc_array(REWARDS)}, "r.mat"), REWARDS)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.mat", {"reward": REWARDS, "Q": REWARDS + 1}, "several variables .*reward, Q"),
        ("r.mat", {"reward": REWARDS.T, "gamma": 0.9}, "reward is 4x100.*transposed"),
        ("r.mat", {"a": np.eye(3), "s": {"r": REWARDS}}, "a is 3x3"),
        ("r.mat", {"s": {"r": REWARDS}}, r"no variable .* s \(1x1 struct\)"),
        ("r.mat", {"r": REWARDS * 1j}, "complex128 values"),
        ("r.mat", table(), "not written by MATLAB"),
        ("r.npy", REWARDS.ravel(), "a flat list of 400"),
        ("r.npy", REWARDS.astype(object), "array of numbers"),
        ("r.npy", REWARDS.astype(str), "not real numbers"),
        ("r.npy", b"", "damaged"),
        ("r.xlsx", b"PK", r"saved as \.mat, \.csv or \.npy"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_binary_files_name_the_cause(read, name, content, message):
    with pytest.raises(UserError, match=message):
        read(content, name)


def test_missing_file(tmp_path):
    with pytest.raises(UserError, match="no such file"):
        read_matrix(tmp_path / "absent.mat", SHAPE)


def test_npy_needs_no_heavy_import(tmp_path):
    np.save(tmp_path / "r.npy", REWARDS)
    script = (
        "import sys, pathlib; from grader.assignment.matrix_files import read_matrix\n"
        "read_matrix(pathlib.Path(sys.argv[1]), (100, 4))\n"
        "print({'scipy', 'h5py', 'pyfive'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "r.npy"]) == b"set()\n"


@pytest.mark.parametrize(
    ("name", "optimum"),
    [
        ("task1-2019", 1869.7448),
        ("task1-2021", 2065.3826),
        ("task1-2023", 2085.8451),
        ("qeval-v7.3", 2085.8451),
        ("qeval-negative", 8.4991),
    ],
)
def test_course_matrices_give_their_known_optimum(shared, name, optimum):
    rewards = read_matrix(shared / "matrices" / f"{name}.mat", SHAPE)
    states = np.arange(100)[:, None]
    rows, columns = states % 10 + [-1, 0, 1, 0], states // 10 + [0, 1, 0, -1]
    legal = (rows >= 0) & (rows < 10) & (columns >= 0) & (columns < 10)
    values = np.zeros(100)
    for _ in range(400):
        values = np.where(legal, rewards + 0.9 * values[(rows + 10 * columns) % 100], -np.inf).max(
            1
        )
        values[99] = 0
    assert values[0] == pytest.approx(optimum, abs=1e-4)


@given(
    arrays(np.float64, (6, 4), elements=st.floats(allow_nan=False)),
    st.sampled_from([(",", str), (";", str), (";", comma), ("\t", comma), (" ", str)]),
    st.booleans(),
)
def test_a_saved_table_is_read_exactly_or_called_ambiguous(matrix, style, indexed):
    text = table(matrix, *style, index=str if indexed else None)
    try:
        np.testing.assert_array_equal(parse_table(text, (6, 4)), matrix)
    except UserError as error:
        assert "three decimals" in str(error)


@given(st.text('0123456789,,;;..\t \n\n"-e#a', max_size=60))
def test_any_text_gives_a_table_or_a_message(text):
    with contextlib.suppress(UserError):
        assert parse_table(text, (2, 2)).ndim == 2
