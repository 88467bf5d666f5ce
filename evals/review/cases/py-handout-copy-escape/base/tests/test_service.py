import tempfile
import unittest

from handouts.disk import Disk
from handouts.errors import BadName, Forbidden
from handouts.service import Handouts


class ServiceTest(unittest.TestCase):
    def setUp(self):
        root = tempfile.TemporaryDirectory()
        self.addCleanup(root.cleanup)
        roles = {("t1", "pottery"): "tutor", ("s1", "pottery"): "student"}
        self.app = Handouts(Disk(root.name), roles)

    def test_round_trip(self):
        self.app.upload("t1", "pottery", "Week1/Glaze.txt", b"dip")
        self.assertEqual(self.app.download("s1", "pottery", "week1/glaze.txt"), b"dip")

    def test_students_cannot_upload(self):
        with self.assertRaises(Forbidden):
            self.app.upload("s1", "pottery", "a.txt", b"")

    def test_bad_name(self):
        with self.assertRaises(BadName):
            self.app.upload("t1", "pottery", "../a.txt", b"")

    def test_strangers_cannot_download(self):
        self.app.upload("t1", "pottery", "a.txt", b"")
        with self.assertRaises(Forbidden):
            self.app.download("s2", "pottery", "a.txt")
