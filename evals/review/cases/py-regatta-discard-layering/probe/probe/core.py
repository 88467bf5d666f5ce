import importlib
import sys

importlib.import_module("regatta.scoring")
loaded = {name for name in sys.modules if name.startswith("regatta.")}
outside = sorted(loaded - {"regatta.model", "regatta.scoring"})
if outside:
    sys.exit(f"the core imports {outside}")
