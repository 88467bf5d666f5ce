from choir.singer import RosterError, make_singer


class Roster:
    def __init__(self):
        self._singers = {}

    def __len__(self):
        return len(self._singers)

    def __contains__(self, email):
        return email in self._singers

    def add(self, singer):
        if singer.email in self:
            raise RosterError(f"{singer.email} is on the roster already")
        self._singers[singer.email] = singer

    def remove(self, email):
        if email not in self:
            raise RosterError(f"{email} is not on the roster")
        del self._singers[email]

    def move(self, email, section):
        """Puts a singer in another section."""
        if email not in self:
            raise RosterError(f"{email} is not on the roster")
        self._singers[email] = make_singer(email, section)

    def section(self, name):
        return sorted(s.email for s in self._singers.values() if s.section == name)
