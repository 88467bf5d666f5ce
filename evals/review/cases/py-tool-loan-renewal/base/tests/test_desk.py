import unittest
from datetime import date

from toolshed.desk import Desk
from toolshed.model import Refused, Tool
from toolshed.statement import statement

DAY = date(2024, 5, 1)


class DeskTest(unittest.TestCase):
    def setUp(self):
        self.desk = Desk([Tool("D1", "Drill", 7)])
        self.loan = self.desk.lend("D1", "m1", DAY)

    def test_due_date(self):
        self.assertEqual(self.loan.due, date(2024, 5, 8))

    def test_one_loan_at_a_time(self):
        with self.assertRaisesRegex(Refused, "already on loan"):
            self.desk.lend("D1", "m2", DAY)

    def test_first_in_line_borrows_next(self):
        self.desk.wait_for("D1", "m2")
        self.desk.take_back("D1")
        with self.assertRaisesRegex(Refused, "another member"):
            self.desk.lend("D1", "m3", DAY)
        self.assertEqual(self.desk.lend("D1", "m2", DAY).member, "m2")

    def test_statement_marks_overdue_loans(self):
        lines = statement(self.desk, "m1", date(2024, 5, 9))
        self.assertEqual(lines, ["Drill: due 2024-05-08 OVERDUE"])

    def test_unknown_tool(self):
        with self.assertRaisesRegex(Refused, "unknown tool"):
            self.desk.lend("X9", "m1", DAY)
