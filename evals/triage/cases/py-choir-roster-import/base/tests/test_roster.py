import unittest

from choir.balance import headcount, short_sections
from choir.roster import Roster
from choir.singer import RosterError, make_singer


class RosterTest(unittest.TestCase):
    def setUp(self):
        self.roster = Roster()
        self.roster.add(make_singer(" Singer1@example.org", "Alto"))

    def test_a_singer_is_stored_in_lower_case(self):
        self.assertEqual(self.roster.section("alto"), ["singer1@example.org"])

    def test_an_address_is_used_once(self):
        with self.assertRaises(RosterError):
            self.roster.add(make_singer("singer1@example.org", "bass"))

    def test_a_bad_address_is_refused(self):
        for email in ("", "singer2", "@example.org"):
            with self.assertRaises(RosterError):
                make_singer(email, "bass")

    def test_a_bad_section_is_refused(self):
        with self.assertRaises(RosterError):
            make_singer("singer2@example.org", "drums")

    def test_a_singer_can_leave(self):
        self.roster.remove("singer1@example.org")
        self.assertEqual(len(self.roster), 0)

    def test_a_stranger_cannot_leave(self):
        with self.assertRaises(RosterError):
            self.roster.remove("singer2@example.org")

    def test_a_singer_can_change_section(self):
        self.roster.move("singer1@example.org", "tenor")
        self.assertEqual(self.roster.section("alto"), [])
        self.assertEqual(self.roster.section("tenor"), ["singer1@example.org"])

    def test_headcount(self):
        self.assertEqual(headcount(self.roster), {"soprano": 0, "alto": 1, "tenor": 0, "bass": 0})

    def test_short_sections(self):
        self.assertEqual(short_sections(self.roster, 1), ["soprano", "tenor", "bass"])
