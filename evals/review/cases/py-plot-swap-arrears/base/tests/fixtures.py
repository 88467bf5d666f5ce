from datetime import date

from allotments.register import Register

TODAY = date(2024, 4, 15)
RENT = 4500


def site():
    register = Register(range(1, 7))
    for plot, joined, paid in (
        (1, date(2015, 3, 1), RENT),
        (2, date(2019, 9, 20), RENT),
        (3, date(2021, 2, 11), RENT),
        (4, date(2023, 6, 5), 2000),
    ):
        register.let(plot, f"t{plot}", joined)
        register.charge(plot, RENT)
        register.pay(plot, paid)
    return register
