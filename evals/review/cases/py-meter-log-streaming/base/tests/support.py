import tempfile
import unittest
from pathlib import Path

SAMPLE = """\
A,2024-03-01T00:00,1000
B,2024-03-01T00:00,700

A,2024-03-01T00:30,3000
A,2024-04-01T00:00,500
"""


class LogCase(unittest.TestCase):
    def write(self, data=SAMPLE.encode(), name="site.log"):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        path = Path(folder.name, name)
        path.write_bytes(data)
        return path
