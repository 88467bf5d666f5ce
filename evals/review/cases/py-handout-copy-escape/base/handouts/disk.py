from pathlib import Path

from .errors import Missing, Taken


class Disk:
    def __init__(self, root):
        self._root = Path(root)

    def read(self, course, name):
        try:
            return (self._root / course / name).read_bytes()
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            raise Missing(name) from None

    def create(self, course, name, data):
        path = self._root / course / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(data)
        except (FileExistsError, NotADirectoryError):
            raise Taken(name) from None
