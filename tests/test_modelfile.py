"""Run this file to write any fixture that tests/data/models lacks. Never rewrite one."""

import copy
import datetime as dt
import enum
import json
import os
import pickle
import random
import stat
import tracemalloc
import zlib
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import fastgini as fg
from fastgini._file.container import MAGIC, PREAMBLE, VERSION
from fastgini._file.values import decode, encode

FIXTURES = Path(__file__).parent / "data/models"
MODELS = {
    "tree": lambda: fg.DecisionTreeClassifier(max_leaf_nodes=12, random_state=0),
    "monotonic": lambda: fg.DecisionTreeClassifier(monotonic_cst=[1], random_state=0),
    "outputs": lambda: fg.DecisionTreeClassifier(max_depth=3, random_state=0),
    "extra-tree": lambda: fg.ExtraTreeClassifier(max_depth=4, random_state=0),
    "forest": lambda: fg.RandomForestClassifier(3, max_depth=3, random_state=0),
    "extra-trees": lambda: fg.ExtraTreesClassifier(
        2, max_depth=3, class_weight="balanced", random_state=0
    ),
    "id3": lambda: fg.ID3Classifier(),
    "c45": lambda: fg.C45Classifier(prune=False),
}


def table(kind="tree"):
    """Made by arithmetic, so that it is the same table when a later release reads a fixture."""
    i = np.arange(40)
    X = pd.DataFrame(
        {
            "real": i * 37 % 41 / 7,
            "stamp": np.where(i % 6, 1.8e9 + i * 7 % 23, np.nan),
            "town": np.array(["Oslo", "北京", "Lima", None])[i * i % 7 % 4],
            "size": pd.Categorical.from_codes(i % 3, ["S", "M", "L"], ordered=True),
            "member": i % 5 < 2,
            "day": np.datetime64("2021-03-01", "s") + i * 11 % 17 * np.timedelta64(1, "D"),
        }
    )
    y = pd.Categorical.from_codes((i * i // 3 + i % 3) % 3, ["yes", "no", "maybe"])
    if kind == "monotonic":
        return X[["real"]], X["real"] + i % 4 > 4
    return X, np.c_[y.codes, i % 2] if kind == "outputs" else y


def fitted(kind):
    return MODELS[kind]().fit(*table(kind))


def answers(model, X):
    proba = model.predict_proba(X)
    proba = np.hstack(proba) if isinstance(proba, list) else proba
    return {"predict": model.predict(X).tolist(), "predict_proba": proba.tolist()}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fg"


def reloaded(model, path):
    fg.save(model, path)
    return fg.load(path)


@pytest.mark.parametrize("kind", MODELS)
def test_a_loaded_model_is_the_saved_one(kind, path):
    model, X = fitted(kind), table(kind)[0]
    loaded, written = reloaded(model, path), path.read_bytes()
    assert type(loaded) is type(model)
    assert loaded.get_params() == model.get_params()
    assert repr(loaded.classes_) == repr(model.classes_)
    assert answers(loaded, X) == answers(pickle.loads(pickle.dumps(loaded)), X) == answers(model, X)
    assert np.array_equal(loaded.feature_importances_, model.feature_importances_)
    fg.save(loaded, path)
    assert path.read_bytes() == written


@pytest.mark.parametrize("kind", MODELS)
def test_the_first_release_s_files_still_open(kind):
    """They were written under scikit-learn 1.9, and the tests also run under later ones."""
    expected = json.loads((FIXTURES / f"{kind}.json").read_text())
    found = answers(fg.load(FIXTURES / f"{kind}.fg"), table(kind)[0])
    assert found["predict"] == expected["predict"]
    np.testing.assert_allclose(found["predict_proba"], expected["predict_proba"], atol=1e-12)


def test_a_deep_tree(path):
    X, y = np.arange(1500.0).reshape(-1, 1), np.arange(1500) % 2
    assert np.array_equal(reloaded(fg.DecisionTreeClassifier().fit(X, y), path).predict(X), y)


def test_nothing_is_kept_for_each_training_row(path):
    X = np.arange(50_000).reshape(-1, 1) % 2
    forest = fg.RandomForestClassifier(50, oob_score=True, random_state=0)
    loaded = reloaded(forest.fit(X, X[:, 0], sample_weight=1 + X[:, 0]), path)
    assert path.stat().st_size < 10_000
    assert loaded.oob_score_ == forest.oob_score_
    for name in "oob_decision_function_", "estimators_samples_":
        with pytest.raises(AttributeError, match="file"):
            getattr(loaded, name)


@pytest.mark.parametrize(
    "y",
    [
        [True, False],
        np.array([3, 2**63], np.uint64),
        np.array([1, 2], np.float32),
        np.array(["a", "北\\"]),
        np.array(["1", "\ud800"], object),
        np.array([b"a", b"\xff"]),
        np.array(["2020-01-01", "2021-01-01"], "M8[D]"),
        np.array([2**70, 2**70 + 1], object),
        pd.Series([dt.date(2020, 1, 1), dt.date(2021, 1, 1)]),
        pd.cut([1, 9], 2),
    ],
)
def test_labels_keep_their_types(y, path):
    model = fg.DecisionTreeClassifier().fit([[0], [1]], y)
    assert repr(reloaded(model, path).predict([[0], [1]])) == repr(model.predict([[0], [1]]))


@pytest.mark.parametrize(
    "value",
    [
        {0: 1.0, "0": 2, np.int8(3): np.float32(0.1), (1, 2): {True}},
        [1, 1.0, float("inf"), None, Decimal("1.10"), dt.timedelta(1, 2, 3), dt.time(1, 2)],
        np.array([[1, -1]], ">i2"),
        pd.Index(["a", "b"]),
        [pd.Timestamp("2020-01-01 00:00:00.000000001"), pd.Timedelta(5), pd.Period("2020-01")],
    ],
)
def test_parameters_keep_their_types(value):
    assert repr(decode(json.loads(json.dumps(encode(value), allow_nan=False)))) == repr(value)


def test_a_random_state_goes_on_where_it_was(path):
    model = fg.ExtraTreeClassifier(random_state=np.random.RandomState(1)).fit(*table())
    assert reloaded(model, path).random_state.rand() == model.random_state.rand()


def test_a_callable_is_named_in_a_warning(path):
    forest = fg.RandomForestClassifier(30, oob_score=lambda y, p: 0.25, random_state=0)
    with pytest.warns(UserWarning, match="'oob_score' holds a function"):
        assert reloaded(forest.fit(*table()), path).oob_score_ == 0.25


def test_what_a_file_cannot_hold_is_refused_by_name(path):
    class Subclass(fg.ID3Classifier):
        pass

    X = [[0], [1]]
    for model, y, cause in [
        (make_pipeline(fg.ID3Classifier()), [0, 1], "not a Pipeline"),
        (Subclass(), [0, 1], "not a Subclass"),
        (sklearn.tree.DecisionTreeClassifier(), [0, 1], "from_sklearn"),
        (fg.ID3Classifier(), list(enum.Enum("Colour", "red blue")), "labels of the type .*Colour"),
    ]:
        with pytest.raises(TypeError, match=cause):
            fg.save(model.fit(X, y), path)
    with pytest.raises(NotFittedError):
        fg.save(fg.RandomForestClassifier(), path)
    assert not list(path.parent.iterdir())


def test_a_save_that_fails_midway_leaves_the_old_file_whole(path):
    resource = pytest.importorskip("resource")
    fg.save(fitted("c45"), path)
    old, forest = path.read_bytes(), fg.RandomForestClassifier(random_state=0).fit(*table())
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            fg.save(forest, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == old
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_keeps_a_link_and_the_file_s_mode(path):
    path.touch(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    fg.save(fitted("id3"), link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert isinstance(fg.load(path), fg.ID3Classifier)
    with pytest.raises(FileNotFoundError, match=r"absent/model\.fg"):
        fg.save(fitted("id3"), path.parent / "absent/model.fg")
    with pytest.raises(ValueError, match="folder"):
        fg.save(fitted("id3"), path.parent)


def test_other_files_are_told_apart(path):
    good = (FIXTURES / "tree.fg").read_bytes()
    for content, cause in [
        (b"", "not a file that fastgini.save wrote"),
        (pickle.dumps(fitted("tree")), "not a file that fastgini.save wrote"),
        (good[:8] + b"\2" + good[9:], "version 2.*Upgrade"),
        (good[:12], "cut off"),
        (good[:-1], "cut off"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=cause):
            fg.load(path)


def taken_apart(content):
    end = PREAMBLE.size + PREAMBLE.unpack_from(content)[-1]
    return json.loads(content[PREAMBLE.size : end]), bytearray(content[end:])


def sealed(header, arrays):
    """A file with a valid checksum."""
    text = json.dumps(header).encode()
    return PREAMBLE.pack(MAGIC, VERSION, zlib.crc32(text + arrays), len(text)) + text + arrays


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("parent", 200, "parent"), ("parent", 2, "parent"), ("feature", 6, "feature out of range")],
)
def test_a_damaged_tree_behind_a_valid_checksum(name, value, cause, path):
    header, arrays = taken_apart((FIXTURES / "tree.fg").read_bytes())
    before = header["arrays"][: [entry[0] for entry in header["arrays"]].index(name)]
    arrays[sum(int(dtype[-1]) * length for _, dtype, length in before) + 1] = value
    path.write_bytes(sealed(header, arrays))
    with pytest.raises(ValueError, match=f"damaged.*{cause}"):
        fg.load(path)


ODD = [None, True, -1, 0, 1, 2, 7, 2**24, 2**31, 10**30, 0.5, float("nan"), "", "x", "<f8", "|O"]
ODD += [[], [[]], {}, {"tuple": 5}, "<U999999999", "category", "date", "C45Classifier"]


def damage_header(rng, header):
    """Replace, drop or repeat one value, at any depth."""
    places, holders = [], [header]
    for holder in holders:
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            if isinstance(holder[key], dict | list):
                holders.append(holder[key])
    (holder, key), (other, other_key) = rng.choices(places, k=2)
    action = rng.random()
    if action < 0.15:
        del holder[key]
    elif action < 0.25 and isinstance(holder, list):
        holder.append(holder[key])
    else:
        holder[key] = copy.deepcopy(other[other_key] if action < 0.4 else rng.choice(ODD))


def damaged(rng, content):
    header, arrays = taken_apart(content)
    way, at = rng.random(), rng.randrange(len(content))
    if way < 0.1:
        return content[:at] + rng.randbytes(rng.randrange(3)) + content[at + 1 :] * (way < 0.07)
    if way < 0.5:
        damage_header(rng, header)
    else:
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(arrays))
            arrays[at] = rng.choice([0, 1, 2, 3, 4, 127, 255, arrays[at] ^ 1, rng.randrange(256)])
    return sealed(header, arrays)


def load_traced(path):
    """(the model or None, the most bytes that loading held)"""
    tracemalloc.start()
    try:
        return fg.load(path), tracemalloc.get_traced_memory()[1]
    except ValueError:
        return None, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def use(model):
    """All that walks the trees, on rows that fit whatever schema the model now has."""
    rng = np.random.default_rng(0)
    matrix = rng.choice([0, 1, 2, np.nan, 1.8e9], (20, model.n_features_in_))
    model._predict(matrix)
    np.testing.assert_allclose(model._predictor().proba(matrix).sum(axis=1), model.n_outputs_, 1e-5)
    tree = getattr(model, "estimators_", [model])[0]
    assert np.isfinite(tree.feature_importances_).all()
    assert fg.export_rules(tree, output=0)


@pytest.mark.parametrize("kind", MODELS)
def test_each_damage_gives_a_value_error_or_a_valid_model(kind, path):
    """FASTGINI_DAMAGES sets how many are tried on each file."""
    rng, content = random.Random(kind), (FIXTURES / f"{kind}.fg").read_bytes()
    n_damages, n_loaded = int(os.environ.get("FASTGINI_DAMAGES", 400)), 0
    use(fg.load(FIXTURES / f"{kind}.fg"))
    for _ in range(n_damages):
        path.unlink(missing_ok=True)  # some file systems flush a file that is overwritten
        path.write_bytes(damaged(rng, content))
        model, peak = load_traced(path)
        assert peak < 1e6
        if model is not None:
            use(model)
            n_loaded += 1
    assert 0 < n_loaded < n_damages / 2


if __name__ == "__main__":
    for kind in MODELS:
        if not (FIXTURES / f"{kind}.fg").exists():
            model = fitted(kind)
            fg.save(model, FIXTURES / f"{kind}.fg")
            (FIXTURES / f"{kind}.json").write_text(
                json.dumps(answers(model, table(kind)[0])) + "\n"
            )
