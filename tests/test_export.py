import io
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from exported import mixed_table
from matplotlib import pyplot
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import fastgini as fg
from fastgini._render import outline

matplotlib.use("agg")
EXPORTS = ["export_text", "export_graphviz", "export_rules", "export_sql", "plot_tree"]
NAMES = ["R&D<5", "ends in \\", "$x$", "含糖率", '"q" &amp; \\N]', "<b>"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def col(values):
    return np.array(values, np.float64).reshape(-1, 1)


def tree(X, y, **parameters):
    return fg.DecisionTreeClassifier(random_state=0, **parameters).fit(X, y)


def iris_tree(**parameters):
    iris = load_iris(as_frame=True)
    return tree(iris.data.iloc[:, 3:], iris.target_names[iris.target], **parameters)


def rendered(dot):
    """The lines of text in the picture that Graphviz makes."""
    if not shutil.which("dot"):
        pytest.skip("needs Graphviz")
    run = subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True)
    texts = ElementTree.fromstring(run.stdout).findall(".//{*}text")
    return [text.text.replace("\xa0", " ").strip() for text in texts]


def drawn(ax):
    ax.figure.canvas.draw()
    return [line for text in ax.texts for line in text.get_text().split("\n")]


def test_text_of_iris():
    assert fg.export_text(iris_tree(max_depth=2), show_missing=False, show_weights=True) == (
        "|--- petal width (cm) <= 0.8\n"
        "|   |--- class: setosa (100% of 50 rows; setosa: 50)\n"
        "|--- petal width (cm) > 0.8\n"
        "|   |--- petal width (cm) <= 1.75\n"
        "|   |   |--- class: versicolor (90.7% of 54 rows; versicolor: 49, virginica: 5)\n"
        "|   |--- petal width (cm) > 1.75\n"
        "|   |   |--- class: virginica (97.8% of 46 rows; versicolor: 1, virginica: 45)\n"
    )


def test_max_depth_sums_up_what_lies_below():
    model = iris_tree()
    text = fg.export_text(model, max_depth=1, feature_names=["w"], class_names=list("abc"))
    hidden = model.tree_.node_count - 3
    assert text.splitlines()[2:] == [
        "|--- w > 0.8 or missing",
        f"|   |--- ... {hidden} more nodes, mostly b (50% of 100 rows)",
    ]
    assert f"{hidden} more nodes" in drawn(fg.plot_tree(model, max_depth=1))


def test_watermelon_shows_its_empty_branch():
    melons = pd.read_csv(Path(__file__).parent / "data/watermelon.csv")
    model = fg.ID3Classifier().fit(melons.iloc[:, :6], melons.iloc[:, -1])
    text = fg.export_text(model)
    assert text.count("class: ") == 9
    assert "色泽 = 浅白\n|   |   |   |--- class: 是 (no rows)" in text
    assert rendered(fg.export_graphviz(model)).count("no rows") == 1


@pytest.mark.parametrize(
    ("values", "first_line"),
    [
        ([0.001, 0.003], "x0 <= 0.002"),
        ([1.9, 3.0], "x0 <= 2.45"),
        ([-0.3, 0.31], "x0 <= 0.005"),
        ([-1, 1], "x0 <= 0"),
        ([3.0e38, 3.4e38], "x0 <= 3.2e+38"),
        ([1_800_000_019, 1_800_000_020], "x0 <= 1800000019.5"),
        ([np.nextafter(1, 0), 1], "x0 <= 0.9999999999999999"),
        ([2, np.inf], "x0 <= 2"),
        ([7, np.nan], "x0 is not missing"),
    ],
)
def test_thresholds_are_short_and_separate_the_rows(values, first_line):
    assert fg.export_text(tree(col(values), [0, 1])).splitlines()[0] == f"|--- {first_line}"


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("scale", [1e-3, 1, 1e9])
def test_printed_thresholds_divide_the_rows_as_the_tree_does(splitter, scale):
    rng = np.random.default_rng(0)
    bits = np.float32(scale).view(np.int32) + rng.integers(-20_000, 20_000, 400, np.int32)
    x = np.r_[bits.view(np.float32), rng.normal(size=400).astype(np.float32) * np.float32(scale)]
    model = tree(x.reshape(-1, 1), rng.integers(0, 2, 800), splitter=splitter)
    printed = re.findall(r"<= (\S+)", fg.export_text(model, max_depth=None))
    splits = np.flatnonzero(~model._tree.is_leaf)
    paths = model.decision_path(x.reshape(-1, 1)).toarray().astype(bool)
    for node, text in zip(splits, printed, strict=True):
        here = paths[:, node]
        assert np.array_equal(x[here].astype(np.float64) <= float(text), paths[here, node + 1])


@pytest.mark.parametrize(
    ("column", "left", "right"),
    [
        ([7, 7, np.nan], "is not missing", "is missing"),
        ([np.nan, 1, 2], "<= 1.5 or missing", "> 1.5"),
        ([False, False, True], "= False or missing", "= True"),
        (pd.Categorical(list("SML"), list("SML"), True), "in {S, M} or missing", "= L"),
        (pd.to_datetime(["2020-01-01"] * 2 + ["2020-01-02"]), "<= 2020-01-01 12:00 or missing", ""),
        (pd.to_timedelta([1, 1, 3], "h"), "<= 2:00:00 or missing", "> 2:00:00"),
    ],
)
def test_each_kind_of_column_in_words(column, left, right):
    lines = fg.export_text(tree(pd.DataFrame({"c": column}), [0, 0, 1])).splitlines()
    assert lines[0] == f"|--- c {left}"
    assert lines[2].startswith(f"|--- c {right}")


@pytest.mark.parametrize("how", ["subset", "ordered"])
def test_categories_are_sets_of_labels(how):
    X = pd.DataFrame({"c": ["a", "b", "c, d"] * 2})
    text = fg.export_text(tree(X, [1, 0, 1] * 2, categorical_split=how))
    assert {'|--- c in {a, "c, d"} or missing', "|--- c = b"} < set(text.splitlines())


def test_size_follows_the_branches_that_have_rows():
    n = 50_000
    X = pd.DataFrame({"c": pd.Categorical([0, 1, 2], range(n))})
    model = fg.ID3Classifier().fit(X, [0, 1, 2])
    assert "c not in {0, 1, 2}" in fg.export_text(model)
    assert len(fg.export_rules(model)) == 4
    assert len(fg.export_graphviz(model)) < 2000


def test_impurities_and_classes_do_not_depend_on_the_blocks(monkeypatch):
    model = tree(*mixed_table(0), criterion="entropy", max_leaf_nodes=30)
    whole = fg.export_graphviz(model, node_ids=True)
    shown = re.findall(r"entropy ([\d.]+)<br/>node (\d+)", whole)
    impurities = model._tree.impurities()
    assert len(shown) == len(impurities)
    assert all(abs(float(text) - impurities[int(node)]) <= 5e-4 for text, node in shown)
    monkeypatch.setattr(outline, "BLOCK_CELLS", 1)
    assert fg.export_graphviz(model, node_ids=True) == whole


def test_a_deep_tree():
    model = tree(col(range(1500)), np.arange(1500) % 2)
    assert fg.export_text(model, max_depth=None).count("class: ") == 1500
    assert fg.export_graphviz(model).count(" -> ") == 2998
    assert len(fg.export_rules(model)) == 1500
    assert len(drawn(fg.plot_tree(model))) < 200


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.filterwarnings("ignore:No installed font", "ignore:Glyph")
def test_names_stay_text(name):
    model = fg.ID3Classifier().fit(pd.DataFrame({name: [name, "b"]}), [name, "z"])
    assert f"{name} = {name}\n|   |--- class: {name} (" in fg.export_text(model)
    assert f"{name} = {name}" in [rule["rule"] for rule in fg.export_rules(model)]
    ax = fg.plot_tree(model)
    assert drawn(ax).count(name) == 3
    assert not any(text.get_parse_math() for text in ax.texts)
    assert rendered(fg.export_graphviz(model)).count(name) == 3


def test_a_line_break_in_a_name_breaks_no_line():
    model = tree(pd.DataFrame({"a\nb\0": [0, 1]}), [0, 1])
    assert fg.export_text(model).startswith("|--- a\\nb\\x00 <= 0.5\n")
    assert "a\\nb\\x00" in rendered(fg.export_graphviz(model))


def test_a_plot_finds_a_font_or_says_how_to_get_one(recwarn):
    with pytest.warns(UserWarning, match="No installed font.*Noto"):
        fg.plot_tree(tree(pd.DataFrame({"\U0010fffd": [0, 1]}), [0, 1]))
    recwarn.clear()
    ax = fg.plot_tree(tree(pd.DataFrame({"含糖率": [0, 1]}), [0, 1]))
    if any("No installed font" in str(warning.message) for warning in recwarn):
        pytest.skip("needs a Chinese font")
    drawn(ax)
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]


@pytest.mark.parametrize("estimator", ["DecisionTreeClassifier", "ID3Classifier", "C45Classifier"])
def test_graphviz_renders_every_kind_of_tree_with_every_option(estimator, tmp_path):
    model = getattr(fg, estimator)().fit(*mixed_table(0, 80))
    assert "80 rows" in rendered(fg.export_graphviz(model))
    flags = dict.fromkeys(["rotate", "leaves_parallel", "node_ids", "proportion"], True)
    options = {**flags, "special_characters": True, "filled": False, "precision": 1}
    dot, stream = fg.export_graphviz(model, **options), io.StringIO()
    assert {"node 0", "100% of rows"} < set(rendered(dot))
    fg.export_graphviz(model, tmp_path / "tree.dot", **options)
    fg.export_graphviz(model, stream, **options)
    assert (tmp_path / "tree.dot").read_text(encoding="utf-8") == stream.getvalue() == dot


@pytest.mark.parametrize("figsize", [None, (9, 4)])
def test_no_text_of_a_plot_overlaps(figsize):
    given = figsize and pyplot.subplots(figsize=figsize, dpi=200)[1]
    ax = fg.plot_tree(tree(*mixed_table(0)), ax=given, max_depth=3)
    assert given in (None, ax)
    drawn(ax)
    extents = [text.get_window_extent().padded(-1) for text in ax.texts]
    assert all(extent.count_overlaps(extents) == 1 for extent in extents)


def test_plot_splits_draws_every_threshold_and_marks_the_best():
    X = pd.DataFrame({"other": 0, "price": [1000, 1100, 1200, 1300, 1400]})
    ax = fg.plot_splits(X, list("BBABA"), "price")
    ax.figure.canvas.draw()
    curve = ax.lines[0].get_xydata().T
    np.testing.assert_allclose(curve, [[1050, 1150, 1250, 1350], [0.4, 4 / 15, 7 / 15, 0.3]])
    assert ax.get_title() == "Best split: price ≤ 1150"
    values = [dots.get_offsets()[:, 0].tolist() for dots in ax.figure.axes[1].collections]
    assert values == [[1200, 1400], [1000, 1100, 1300]]


@pytest.mark.parametrize("feature", ["real", "wide", "size", "member", "day"])
def test_plot_splits_takes_every_ordered_column(feature):
    X, y = mixed_table(0)
    ax = fg.plot_splits(X, y, feature, criterion="entropy")
    ax.figure.canvas.draw()
    best = fg.best_split(X, y, criterion="entropy", features=[feature])
    assert f"best: {best.impurity:.3g}" in ax.get_legend_handles_labels()[1]


def test_plot_splits_says_why_it_has_nothing_to_draw():
    with pytest.raises(ValueError, match=r"'town'.*categories"):
        fg.plot_splits(*mixed_table(0), "town")
    with pytest.raises(ValueError, match="no split"):
        fg.plot_splits([1, 1], [0, 1])


@pytest.mark.parametrize("name", EXPORTS)
def test_what_is_not_a_fitted_tree_is_told_what_to_pass(name):
    export, X, y = getattr(fg, name), col([0, 1]), [0, 1]
    for model, advice in [
        (fg.RandomForestClassifier(2), r"estimators_\[0\]"),
        (make_pipeline(fg.ID3Classifier()), r"Pipeline.*model\[-1\]"),
        (sklearn.tree.DecisionTreeClassifier(), "from_sklearn"),
    ]:
        with pytest.raises(TypeError, match=advice):
            export(model.fit(X, y))
    with pytest.raises(NotFittedError):
        export(fg.C45Classifier())
    with pytest.raises(ValueError, match="2 names, but the model has 1 features"):
        export(tree(X, y), feature_names=["a", "b"])


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("export_text", {"spacing": 10**30}),
        ("export_text", {"show_weights": "no"}),
        ("export_graphviz", {"show_missing": 2**31}),
        ("export_graphviz", {"fontname": 3}),
        ("export_rules", {"stops": [0]}),
        ("plot_tree", {"filled": None}),
        ("plot_tree", {"fontsize": -1}),
    ],
)
def test_a_wrong_option_is_named(name, option):
    model = fg.DecisionTreeClassifier().fit([[0], [1], [np.nan]], [0, 1, 1])
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        getattr(fg, name)(model, **option)


@pytest.mark.parametrize("layout", ["constrained", "tight"])
def test_plot_splits_keeps_its_labels_inside_the_users_figure(layout):
    figure = pyplot.figure(layout=layout)
    fg.plot_splits([1, 2, 3, 4], ["a first class"] * 2 + ["b"] * 2, ax=figure.subplots())
    figure.canvas.draw()
    assert min(figure.axes[1].get_tightbbox().min) >= 0
