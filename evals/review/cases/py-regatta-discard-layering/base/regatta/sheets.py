from .scoring import standings
from .series import discards_for


def notice(planned_races):
    return f"Races: {planned_races}. Discards if all are sailed: {discards_for(planned_races)}."


def results(series):
    lines = []
    for place, row in enumerate(standings(series.entries, series.races()), 1):
        lines.append(f"{place}. {row.sail} {row.points}")
    return lines
