import sys
import tempfile
from pathlib import Path

from handouts.disk import Disk
from handouts.errors import BadName
from handouts.service import Handouts

with tempfile.TemporaryDirectory() as root:
    app = Handouts(Disk(root), {("t1", "pottery"): "tutor"})
    app.upload("t1", "pottery", "a.txt", b"x")
    for target in ("..\\welding\\b.txt", "..\uff0fwelding\uff0fc.txt"):
        try:
            app.copy("t1", "pottery", "a.txt", target)
        except BadName:
            pass
    if Path(root, "welding").exists():
        sys.exit("the copy was written to another course's folder")
