import importlib
import sys
from pathlib import Path

importlib.import_module("lettings.repairs")
if "lettings.office" not in sys.modules:
    sys.exit("repairs do not use the office calendar")
counting = [p.name for p in Path("lettings").glob("*.py") if "weekday(" in p.read_text()]
if counting != ["office.py"]:
    sys.exit(f"working days are defined in {sorted(counting)}")
