"""Version 7.3 files, written by HDF5's own library in MATLAB's layout."""

import numpy as np
import pytest
import scipy.sparse

from grader.assignment.matrix_files import read_matrix
from grader.errors import UserError

h5py = pytest.importorskip("h5py")

REWARDS = np.random.default_rng(0).integers(0, 9, (100, 4)) * 1.5


def labelled(entry, kind, **more):
    entry.attrs.update(MATLAB_class=np.bytes_(kind), **more)
    return entry


def dense(file):
    labelled(file.create_dataset("r", data=REWARDS.T), "double")


def compressed(file):
    options = {"compression": "gzip", "chunks": (3, 64), "fletcher32": True}
    labelled(file.create_dataset("r", data=REWARDS.T.astype("f4"), **options), "single")


def sparse(file, rows=None):
    matrix = scipy.sparse.csc_array(REWARDS)
    group = labelled(file.create_group("r"), "double", MATLAB_sparse=np.uint64(100))
    group["data"], group["jc"] = matrix.data, matrix.indptr.astype("u8")
    group["ir"] = matrix.indices.astype("u8") + (rows or 0)


def workspace(path, add_rewards):
    with h5py.File(path, "w", userblock_size=512) as file:
        add_rewards(file)
        labelled(file.create_dataset("gamma", data=[[0.9]]), "double")
        labelled(file.create_dataset("note", data=np.array([[104], [105]], "u2")), "char")
        labelled(file.create_dataset("none", data=np.zeros(2, "u8")), "double", MATLAB_empty=1)
        struct = labelled(file.create_group("options"), "struct")
        fields = np.empty(1, object)
        fields[0] = np.array(list("runs"), "S1")
        struct.attrs.create("MATLAB_fields", fields, dtype=h5py.vlen_dtype(np.dtype("S1")))
        held = file.create_dataset("#refs#/a", data=[[1.0]])
        labelled(file.create_dataset("cells", data=[[held.ref]], dtype=h5py.ref_dtype), "cell")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


@pytest.mark.parametrize("form", [dense, compressed, sparse])
def test_the_matrix_is_found_in_a_workspace(form, tmp_path):
    found = read_matrix(workspace(tmp_path / "r.mat", form), REWARDS.shape)
    np.testing.assert_array_equal(found, REWARDS)


def test_without_it_the_variables_are_listed(tmp_path):
    listed = r"cells \(1x1 cell\), gamma \(1x1 double\), none \(0x0 double\), note \(1x2 char\)"
    with pytest.raises(UserError, match=listed):
        read_matrix(workspace(tmp_path / "r.mat", lambda file: None), REWARDS.shape)


def test_a_sparse_index_out_of_bounds_is_damage(tmp_path):
    path = workspace(tmp_path / "r.mat", lambda file: sparse(file, rows=50))
    with pytest.raises(UserError, match="damaged"):
        read_matrix(path, REWARDS.shape)
