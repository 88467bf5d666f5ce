from collections import Counter

from .log import load


def daily_totals(path, meter):
    totals = Counter()
    for reading in load(path, meter):
        totals[reading.at.date().isoformat()] += reading.wh
    return dict(totals)


def average(path, meter):
    readings = load(path, meter)
    if not readings:
        return None
    return sum(r.wh for r in readings) // len(readings)
