WEEKDAY = 2400
WEEKEND = 3000


def night_price(night):
    """Friday and Saturday nights cost more."""
    return WEEKEND if night.weekday() in (4, 5) else WEEKDAY


def price(stay):
    return sum(night_price(night) for night in stay.nights())
