import os
import subprocess
import sys
from pathlib import Path

import pytest

import fastgini
from fastgini import cli

PROGRAM = """
import sys
from sklearn.tree import DecisionTreeClassifier
import neighbour
DecisionTreeClassifier().fit([[0], [1]], [0, 1])
DecisionTreeClassifier().fit([[0], [1]], [0, 1], [0.5, 0.2])
print(__name__, sys.argv[1:])
sys.exit(3)
"""


def run(folder, *arguments):
    (folder / "job.py").write_text(PROGRAM)
    (folder / "neighbour.py").touch()
    environment = os.environ | {"PYTHONPATH": str(Path(fastgini.__file__).parents[1])}
    command = [sys.executable, "-m", "fastgini", "run", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_a_script_gets_its_arguments_and_gives_its_status(tmp_path):
    result = run(tmp_path, "--report", "job.py", "--strict", "-m", "--", "x")
    assert (result.returncode, result.stdout) == (3, "__main__ ['--strict', '-m', '--', 'x']\n")
    assert "FallbackWarning" in result.stderr
    assert result.stderr.endswith("grew 1 tree.\nscikit-learn grew 1 tree: fractional weights.\n")


def test_a_module_with_options(tmp_path):
    result = run(tmp_path, "--no-identical", "--report", "-m", "job", "-h")
    assert (result.stdout, result.stderr) == ("__main__ ['-h']\n", "fastgini grew 2 trees.\n")


def test_strict(tmp_path):
    result = run(tmp_path, "--strict", "--", "job.py")
    assert result.returncode == 1 and "FallbackError" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "name a script"), (["absent.py"], "no file"), (["-m", "absent"], "no module")],
)
def test_a_missing_program_is_named(arguments, message, capsys):
    with pytest.raises(SystemExit):
        cli.main(["run", *arguments])
    assert message in capsys.readouterr().err


def test_demo(monkeypatch, capsys):
    monkeypatch.setattr(cli, "DEMO_SHAPE", (1000, 10))
    assert cli.main(["demo"]) == 0
    assert "The trees are equal" in capsys.readouterr().out
