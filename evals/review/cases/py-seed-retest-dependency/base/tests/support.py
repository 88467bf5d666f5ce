import io
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

HEADER = "lot,species,grams,tested,germination\n"


def run(command, rows, *args):
    """Run a command on a file of these rows; return its status, output and errors."""
    out, err = io.StringIO(), io.StringIO()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lots.csv")
        path.write_text(HEADER + "".join(row + "\n" for row in rows), encoding="utf-8")
        with redirect_stdout(out), redirect_stderr(err):
            status = command([str(path), *args])
    return status, out.getvalue(), err.getvalue()
