from itertools import count

from .fees import fee


class Full(Exception):
    pass


class UnknownTicket(Exception):
    pass


class Gate:
    def __init__(self, tariff, spaces):
        self._tariff = tariff
        self._spaces = spaces
        self._numbers = count(1)
        self._inside = {}

    def enter(self, minute):
        if len(self._inside) >= self._spaces:
            raise Full()
        ticket = next(self._numbers)
        self._inside[ticket] = minute
        return ticket

    def leave(self, ticket, minute):
        if ticket not in self._inside:
            raise UnknownTicket(ticket)
        due = fee(self._tariff, minute - self._inside[ticket])
        del self._inside[ticket]
        return due
