"""The order in which the package's parts may import each other."""

import ast
from pathlib import Path

import pytest

import fastgini

PACKAGE = Path(fastgini.__file__).parent
#: A part imports only from itself and from the lines above its own.
LAYERS = [
    ["_core", "_file"],
    ["_data"],
    ["_tree", "impurity"],
    ["splits", "_render", "_sktree"],
    ["backend", "estimators"],
    ["convert", "export", "modelfile"],
    ["cli"],
    ["__init__", "__main__"],
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
SOURCES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))


def part_of(source):
    return source.parts[0].removesuffix(".py")


def imports(source):
    """Each name that a file imports anywhere, as a list of its dotted pieces."""
    for node in ast.walk(ast.parse((PACKAGE / source).read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{source} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def breaches(is_wrong):
    return [
        f"{source} imports {'.'.join(name)}"
        for source in SOURCES
        for name in imports(source)
        if is_wrong(part_of(source), name)
    ]


def test_every_part_has_a_layer():
    assert {part_of(source) for source in SOURCES} == DEPTH.keys()


def test_parts_import_only_from_the_layers_above():
    def is_wrong(part, name):
        if name[0] != "fastgini" or name[1:] == ["__version__"]:
            return False
        if len(name) == 1 or name[1] not in DEPTH:  # the public names, of any layer
            return part not in ("cli", "modelfile")
        return name[1] != part and DEPTH[name[1]] >= DEPTH[part]

    assert breaches(is_wrong) == []


def test_scikit_learn_s_private_modules_stay_in_two_places():
    def is_wrong(part, name):
        private = any(piece.startswith("_") and not piece.endswith("__") for piece in name)
        return name[0] == "sklearn" and private and part not in ("_sktree", "backend")

    assert breaches(is_wrong) == []


@pytest.mark.parametrize("low", ["_core", "_file", "_data", "_tree", "impurity", "splits"])
def test_the_split_search_does_without_scikit_learn(low):
    assert breaches(lambda part, name: part == low and name[0] == "sklearn") == []


def test_type_checkers_see_every_public_name():
    declared = {name[-1]: ".".join(name[1:-1]) for name in imports(Path("__init__.pyi"))}
    assert {name: declared.get(name) for name in fastgini.__all__} == fastgini._MODULES
