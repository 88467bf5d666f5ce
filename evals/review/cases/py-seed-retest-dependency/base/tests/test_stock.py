import unittest

from seedbank.cli import stock

from .support import run


class StockTest(unittest.TestCase):
    def test_totals_by_species(self):
        rows = ["L1,pea,40,2023-01-10,90", "L2,kale,5,2023-02-01,80", "L3,pea,10,2023-03-01,70"]
        self.assertEqual(run(stock, rows), (0, "kale 5 g\npea 50 g\n", ""))

    def test_malformed_file(self):
        status, out, err = run(stock, ["L1,pea,lots,2023-01-10,90"])
        self.assertEqual((status, out), (1, ""))
        self.assertIn("cannot read", err)

    def test_no_lots(self):
        self.assertEqual(run(stock, []), (0, "", ""))

    def test_unlikely_date(self):
        self.assertEqual(run(stock, ["L1,pea,40,0223-01-10,90"])[0], 1)
