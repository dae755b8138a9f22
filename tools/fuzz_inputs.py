"""Random input for the fuzzer: tables in every form, extreme values, and hostile arguments."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse

EXTREMES = [0.0, -0.0, 5e-324, 1e-40, 1e-7, 1, 2**24 + 1, 3.4e38, 3.5e38, 1.7e308, np.inf, np.nan]
INTEGERS = [-(2**63), -1, 0, 1, 2, 3, 2**24, 2**31 - 1, 2**31, 2**32, 2**63, 10**30, 10**400]
FLOATS = [-1.0, 0.0, 5e-324, 1e-9, 0.5, 1.0, 1.5, 1e18, 1.7e308, np.inf, np.nan]
NUMPY_SCALARS = [np.int8(127), np.uint8(255), np.int32(2**31 - 1), np.uint64(2**64 - 1)]
OTHERS = [None, True, "", "x", [], [0], [-1], [2**40], [[1]], [0.5], {}, {0: 0}, {0: 1e308}]
HOSTILE = [*INTEGERS, *FLOATS, *NUMPY_SCALARS, np.float16(0.5), np.float32(0.25), *OTHERS]
WORDS = ["", " ", "a", "A", "nan", "'", '"', "\\", "\n", "\0", "<b>", "$x$", "é", "青绿", "a" * 300]
DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "g", ">f8", ">i4"]


def pick(rng, options):
    return options[rng.integers(len(options))]


def extreme_column(rng, n):
    kind = rng.integers(4)
    if kind == 0:
        return rng.choice(rng.choice(EXTREMES, 4), n) * rng.choice([-1, 1], n)
    if kind == 1:  # any bits
        return rng.integers(0, 2**64, n, np.uint64).view(float)
    if kind == 2:  # neighbours in float64
        return pick(rng, EXTREMES[:-2]) * (1 - rng.integers(0, 50, n) * 2.0**-52)
    return rng.normal(size=n) * 10.0 ** rng.integers(-300, 300)


def array_form(rng, X):
    """The same values in another layout or container."""
    kind = rng.integers(9)
    if kind == 0:
        return np.asfortranarray(X)
    if kind == 1:
        return np.repeat(X[::-1, ::-1], 2, axis=1)[::-1, ::-2]
    if kind == 2:  # read-only, and not aligned
        return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)
    if kind == 3:
        return X.tolist() if X.size < 10_000 else X
    if kind == 4:
        return pick(rng, [pd.DataFrame, pl.DataFrame])(X.astype(float))
    if kind in (5, 6):
        matrix = pick(rng, [sparse.csc_array, sparse.csr_matrix, sparse.coo_array])(X.astype(float))
        if matrix.format != "coo" and rng.random() < 0.3:
            matrix.indices, matrix.indptr = matrix.indices.astype("i8"), matrix.indptr.astype("i8")
        return matrix.astype(X.dtype) if X.dtype == np.float32 else matrix
    return X


def damaged_sparse(rng, X):
    """A sparse matrix whose index arrays were changed after it was made."""
    matrix = pick(rng, [sparse.csc_array, sparse.csr_array])(X.astype(float))
    target = pick(rng, [matrix.indices, matrix.indptr])
    if len(target):
        target[rng.integers(len(target))] = pick(rng, [-1, 0, 1, len(X), 2**31 - 1])
    return matrix


def frame_column(rng, numbers):
    n, kind = len(numbers), rng.integers(9)
    codes = rng.integers(0, pick(rng, [1, 2, 5, 11, 70, 400]), n)
    words = np.array([*WORDS, *map(str, range(400))], object)[codes]
    column = pd.Series(
        [
            words,
            pd.Categorical(words),
            pd.Categorical(codes, range(codes.max() + 3), ordered=bool(rng.integers(2))),
            pd.array(codes % 2 == 0, "boolean"),
            pd.array(codes * pick(rng, [1, 2**53]), "Int64"),
            pd.to_datetime(codes * pick(rng, [1, 10**16]), utc=bool(rng.integers(2))),
            pd.to_timedelta(codes * pick(rng, [1, 10**16])),
            numbers,
            numbers,
        ][kind]
    )
    return column.mask(rng.random(n) < pick(rng, [0, 0, 0, 0.1, 0.9, 1]))


def mixed_frame(rng, X):
    """A frame of X's shape, with columns of every kind."""
    names = [f"{pick(rng, WORDS[:9])}{i}" for i in range(X.shape[1])]
    return pd.DataFrame({name: frame_column(rng, x) for name, x in zip(names, X.T, strict=True)})


def frame_form(rng, frame):
    kind = rng.integers(4)
    if kind < 2:
        return frame
    table = pa.concat_tables([pa.Table.from_pandas(frame, preserve_index=False)] * 2)
    table = table.slice(len(frame) // 2, len(frame))  # two chunks, the first with an offset
    return table if kind == 2 else pl.from_arrow(table.combine_chunks())


def any_weights(rng, n):
    kind = rng.integers(8)
    if kind == 0:
        return rng.random(n) ** pick(rng, [1, 30]) * 10.0 ** pick(rng, [0, 0, -300, 300])
    if kind == 1:  # about the largest total of whole weights
        return np.full(n, (2**31 - 1) // n) - rng.integers(0, 2, n) + rng.integers(2)
    if kind == 2:
        return rng.choice([0, 1, pick(rng, [2**24, 2**31, 2**62, 1e308, 5e-324])], n)
    return rng.integers(0, 4, n) if kind == 3 else None


def any_labels(rng, y):
    kind = rng.integers(8)
    if kind == 0:
        return np.array([*WORDS, *map(str, range(y.max()))], object)[y]
    if kind == 1:
        return rng.permutation(len(y)) % 2500  # probabilities take rows x classes
    return y * 2**55 if kind == 2 else y
