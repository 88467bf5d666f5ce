import unittest

from allotments.model import Refused

from .fixtures import TODAY, site


class RegisterTest(unittest.TestCase):
    def setUp(self):
        self.site = site()

    def test_let(self):
        self.site.let(5, "t5", TODAY)
        self.assertEqual(self.site.tenant(5).joined, TODAY)
        self.assertEqual(self.site.journal[-1], (TODAY, "let 5 to t5"))

    def test_a_plot_is_let_once(self):
        with self.assertRaises(Refused):
            self.site.let(1, "t5", TODAY)

    def test_unknown_plot(self):
        with self.assertRaises(Refused):
            self.site.let(99, "t5", TODAY)

    def test_payments_reduce_the_debt(self):
        self.site.pay(4, 500)
        self.assertEqual(self.site.tenant(4).owed, 2000)

    def test_end_frees_the_plot(self):
        self.site.end(1, TODAY)
        self.site.let(1, "t5", TODAY)
        self.assertEqual(self.site.tenant(1).id, "t5")

    def test_cannot_leave_in_debt(self):
        with self.assertRaises(Refused):
            self.site.end(4, TODAY)

    def test_a_vacant_plot_cannot_be_charged(self):
        with self.assertRaises(Refused):
            self.site.charge(6, 100)
