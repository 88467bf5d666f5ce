import unittest

from carpark.board import board
from carpark.fees import fee
from carpark.gate import Full, Gate, UnknownTicket
from carpark.tariff import Tariff

TARIFF = Tariff(hourly=250)


class FeeTest(unittest.TestCase):
    def test_grace_period(self):
        self.assertEqual(fee(TARIFF, 10), 0)
        self.assertEqual(fee(TARIFF, 11), 250)

    def test_started_hours(self):
        self.assertEqual(fee(TARIFF, 60), 250)
        self.assertEqual(fee(TARIFF, 61), 500)

    def test_board(self):
        self.assertEqual(board(TARIFF), ["Each hour 2.50", "Up to 10 minutes free"])


class GateTest(unittest.TestCase):
    def test_a_ticket_is_paid_once(self):
        gate = Gate(TARIFF, spaces=1)
        ticket = gate.enter(100)
        self.assertEqual(gate.leave(ticket, 190), 500)
        with self.assertRaises(UnknownTicket):
            gate.leave(ticket, 200)

    def test_full(self):
        gate = Gate(TARIFF, spaces=1)
        gate.enter(0)
        with self.assertRaises(Full):
            gate.enter(1)

    def test_leaving_before_entering(self):
        gate = Gate(TARIFF, spaces=1)
        with self.assertRaises(ValueError):
            gate.leave(gate.enter(100), 99)


class TariffTest(unittest.TestCase):
    def test_bad_tariffs(self):
        for hourly, grace in ((0, 10), (250, -1)):
            with self.subTest(hourly=hourly), self.assertRaises(ValueError):
                Tariff(hourly, grace)
