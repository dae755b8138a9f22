import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fastgini._data import Schema, read_features

DENSE = np.array([[0, 2, 0, 0], [1, 0, 0, 3], [0, 0, 0, 0], [4, 5, 0, 6]])


def both_readings(X):
    return read_features(X, "from_dtype", "Model")[1], Schema(X.shape[1]).encode(X, "Model")


def assert_read_as(X, dense):
    for matrix, form in zip(both_readings(X), ["csc", "csr"], strict=True):
        assert matrix.format == form and matrix.dtype in (np.float32, np.float64)
        assert type(matrix)((matrix.data, matrix.indices, matrix.indptr)).has_canonical_format
        assert matrix.indices.dtype in (np.int32, np.int64)
        assert_array_equal(matrix.toarray(), dense)


@pytest.mark.parametrize("dtype", ["?", "i1", "i8", "f4", "f8"])
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
def test_every_form_gives_its_dense_values(form, kind, dtype):
    assert_read_as(getattr(sparse, f"{form}_{kind}")(DENSE.astype(dtype)), DENSE.astype(dtype))


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize("make", [sparse.csr_array, sparse.csc_matrix])
def test_duplicates_are_summed_and_the_input_is_unchanged(make, index_type):
    X = make(([1.0, 0.0, 2.0, np.nan], [2, 0, 2, 1], [0, 3, 3, 4]), shape=(3, 3))
    X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
    X.has_canonical_format = True  # a stale flag
    for array in X.data, X.indices, X.indptr:
        array.flags.writeable = False
    assert_read_as(X, X.toarray())
    assert_array_equal(X.indices, [2, 0, 2, 1])


def test_blocks_strides_and_duplicate_booleans():
    assert_read_as(sparse.bsr_array(DENSE, blocksize=(2, 2)), DENSE)
    assert_read_as(sparse.coo_array(([True, True], ([0, 0], [1, 1]))), [[0, 1]])
    X = sparse.csc_array(DENSE.astype(float))
    X.data, X.indices = X.data.repeat(2)[::2], X.indices.astype(">u2")
    assert_read_as(X, DENSE)


def test_a_canonical_matrix_is_not_copied_and_a_wide_one_is_never_dense():
    X = sparse.csc_array(DENSE.astype(np.float32))
    assert np.shares_memory(both_readings(X)[0].data, X.data)
    huge = sparse.coo_array(([1.0], ([5], [7])), shape=(10**6, 10**6))
    assert [matrix.nnz for matrix in both_readings(huge)] == [1, 1]


def test_a_frame_of_sparse_columns_stays_sparse():
    frame = pd.get_dummies(pd.Series(list("abca")), sparse=True)
    schema, matrix = read_features(frame, "from_dtype", "Model")
    assert schema.names == ("a", "b", "c")
    assert_array_equal(matrix.toarray(), frame.to_numpy())
    gappy = pd.DataFrame({"x": pd.arrays.SparseArray([1.0, np.nan])})
    assert_array_equal(read_features(gappy, "from_dtype", "Model")[1], [[1], [np.nan]])


@pytest.mark.parametrize("form", ["csr", "csc", "bsr"])
@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("indices", lambda a: a + 100),
        ("indices", lambda a: a - 1),
        ("indices", lambda a: a[:-1]),
        ("indices", lambda a: a.astype(float)),
        ("indptr", lambda a: a[::-1]),
        ("indptr", lambda a: a[:-1]),
        ("indptr", lambda a: a * 2),
        ("indptr", lambda a: a[[0, 4, 2, 3, 4]]),
        ("data", lambda a: a[:-1]),
    ],
)
def test_malformed_index_arrays_are_refused(form, name, damage):
    X = sparse.csr_array(DENSE).tobsr((1, 1)).asformat(form)
    setattr(X, name, damage(getattr(X, name)))
    with pytest.raises(ValueError, match="malformed"):
        both_readings(X)


def test_other_malformed_forms_are_refused():
    coo, short, wide = sparse.coo_array(DENSE), sparse.lil_array(DENSE), sparse.lil_array(DENSE)
    coo.col[0] = 4
    short.data[0].append(1)
    wide.rows[0][0] = 9
    for X in coo, short, wide:
        with pytest.raises(ValueError, match="malformed"):
            both_readings(X)


def test_what_a_sparse_matrix_cannot_hold_is_refused():
    with pytest.raises(ValueError, match="categorical_features is not supported"):
        read_features(sparse.csr_array(DENSE), [0], "Model")
    with pytest.raises(ValueError, match="fitted on categories"):
        read_features(DENSE, [0], "Model")[0].encode(sparse.csr_array(DENSE), "Model")
    with pytest.raises(ValueError, match="Complex data"):
        both_readings(sparse.csr_array(DENSE * 1j))
    with pytest.raises(ValueError, match=r"Column 0 .* cannot tell apart"):
        both_readings(sparse.csr_array([[2**60], [2**60 + 1]]))
