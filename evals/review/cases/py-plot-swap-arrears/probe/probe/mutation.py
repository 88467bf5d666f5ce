"""Breaks the source in a copy, and expects the visible tests to notice."""
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FILE = "allotments/rules.py"
OLD = "raise Refused(f\"{tenant.id} must settle up before swapping\")"
NEW = "pass"


def passes(tree):
    command = [sys.executable, "-B", "-m", "unittest", "discover", "-s", "tests", "-t", "."]
    return subprocess.run(command, cwd=tree, capture_output=True).returncode == 0


with tempfile.TemporaryDirectory() as tree:
    for folder in (Path(FILE).parts[0], "tests"):
        shutil.copytree(folder, Path(tree, folder), ignore=shutil.ignore_patterns("__pycache__"))
    path = Path(tree, FILE)
    source = path.read_text()
    assert source.count(OLD) == 1, "the line to break is not there"
    assert passes(tree), "the tests fail before anything is broken"
    path.write_text(source.replace(OLD, NEW))
    if passes(tree):
        sys.exit("the tests pass with the unpaid rent rule removed")
