import unittest

from regatta.scoring import race_points
from regatta.series import Series
from regatta.sheets import notice, results


class RegattaTest(unittest.TestCase):
    def setUp(self):
        self.series = Series(":memory:", [11, 22, 33])
        self.addCleanup(self.series.close)

    def test_points(self):
        self.assertEqual(race_points(22, [11, 22], [11, 22, 33]), 2)
        self.assertEqual(race_points(33, [11, 22], [11, 22, 33]), 4)

    def test_results(self):
        self.series.record([22, 11, 33])
        self.series.record([22, 33])
        self.assertEqual(results(self.series), ["1. 22 2", "2. 33 5", "3. 11 6"])

    def test_ties_go_by_sail_number(self):
        self.series.record([22, 11])
        self.series.record([11, 22])
        self.assertEqual(results(self.series)[:2], ["1. 11 3", "2. 22 3"])

    def test_bad_finish(self):
        for finish in ([11, 11], [44]):
            with self.assertRaises(ValueError):
                self.series.record(finish)
        self.assertEqual(self.series.races(), [])

    def test_notice(self):
        self.assertEqual(notice(6), "Races: 6. Discards if all are sailed: 1.")

    def test_races_keep_their_order(self):
        self.series.record([33])
        self.series.record([11, 22])
        self.assertEqual(self.series.races(), [[33], [11, 22]])
