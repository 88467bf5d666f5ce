import unittest
from datetime import datetime

from tests.support import sheet_of, shift
from timesheet.rest import short_rests


class SheetTest(unittest.TestCase):
    def test_a_shift_has_a_sensible_length(self):
        for hours in (-1, 0, 15, 25):
            with self.assertRaises(ValueError):
                shift("2024-03-04 05:00", hours)

    def test_a_worker_is_in_one_shift_at_a_time(self):
        sheet = sheet_of(shift("2024-03-04 05:00", 8))
        with self.assertRaises(ValueError):
            sheet.record(shift("2024-03-04 12:00", 4))

    def test_shifts_may_touch(self):
        sheet = sheet_of(shift("2024-03-04 05:00", 4), shift("2024-03-04 09:00", 4))
        self.assertEqual(len(sheet.shifts_of("B01")), 2)

    def test_shifts_come_earliest_first(self):
        late, early = shift("2024-03-05 05:00", 8), shift("2024-03-04 05:00", 8)
        self.assertEqual(sheet_of(late, early).shifts_of("B01"), [early, late])

    def test_a_struck_shift_is_gone(self):
        wrong = shift("2024-03-04 05:00", 8)
        sheet = sheet_of(wrong)
        sheet.strike(wrong)
        self.assertEqual(sheet.shifts_of("B01"), [])

    def test_a_late_shift_before_an_early_one_is_flagged(self):
        late, early = shift("2024-03-04 14:00", 8), shift("2024-03-05 05:00", 8)
        self.assertEqual(short_rests(sheet_of(late, early), "B01"), [(late, early)])

    def test_who_is_at_work(self):
        sheet = sheet_of(shift("2024-03-04 05:00", 4), shift("2024-03-04 08:00", 4, "B02"))
        self.assertEqual(sheet.at_work(datetime(2024, 3, 4, 9)), ["B02"])
