import unittest
from datetime import date

from lettings.deposits import Deposits
from lettings.repairs import Repairs

SETTINGS = {"flats": ["1A"], "closed": ["2024-05-06", "2024-05-13/2024-05-14"]}
DAY = date(2024, 5, 3)


class LettingsTest(unittest.TestCase):
    def test_refund(self):
        deposits = Deposits(SETTINGS)
        deposits.take("1A", 80000)
        self.assertEqual(deposits.release("1A", DAY), (80000, date(2024, 5, 22)))

    def test_finished_repairs_are_not_open(self):
        repairs = Repairs(SETTINGS)
        tap = repairs.report("1A", "tap", DAY)
        door = repairs.report("1A", "door", DAY)
        repairs.finish(tap, DAY)
        self.assertEqual(repairs.open(), [door])

    def test_unknown_flat(self):
        with self.assertRaises(ValueError):
            Repairs(SETTINGS).report("9Z", "tap", DAY)

    def test_a_repair_is_finished_once(self):
        repairs = Repairs(SETTINGS)
        tap = repairs.report("1A", "tap", DAY)
        repairs.finish(tap, DAY)
        with self.assertRaises(ValueError):
            repairs.finish(tap, DAY)

    def test_one_deposit_for_each_flat(self):
        deposits = Deposits(SETTINGS)
        deposits.take("1A", 80000)
        with self.assertRaises(ValueError):
            deposits.take("1A", 80000)
