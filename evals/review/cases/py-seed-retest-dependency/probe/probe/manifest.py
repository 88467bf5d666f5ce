import ast
import re
import sys
import tomllib
from pathlib import Path

imported = set()
for path in Path("seedbank").rglob("*.py"):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            imported.update(alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            imported.add(node.module.split(".")[0])

for requirement in tomllib.loads(Path("pyproject.toml").read_text())["project"]["dependencies"]:
    name = re.match(r"[\w.-]+", requirement).group()
    if name.removeprefix("python-").replace("-", "_") not in imported:
        sys.exit(f"{name} is declared and never imported")
