from meterlog.billing import Tariff, monthly_bill
from meterlog.log import BadLog, load
from meterlog.report import average, daily_totals

from .support import LogCase


class MeterLogTest(LogCase):
    def test_filters_by_meter_and_month(self):
        self.assertEqual([r.wh for r in load(self.write(), "A", (2024, 3))], [1000, 3000])

    def test_malformed_line(self):
        with self.assertRaisesRegex(BadLog, "line 1"):
            daily_totals(self.write(b"A,noon,1\n"), "A")

    def test_daily_totals(self):
        self.assertEqual(daily_totals(self.write(), "A"), {"2024-03-01": 4000, "2024-04-01": 500})

    def test_average(self):
        self.assertEqual(average(self.write(), "A"), 1500)

    def test_bill(self):
        self.assertEqual(monthly_bill(self.write(), "A", (2024, 3), Tariff(900, 30)), 1020)
