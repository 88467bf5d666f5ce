from .model import Standing


def race_points(sail, race, entries):
    return race.index(sail) + 1 if sail in race else len(entries) + 1


def standings(entries, races):
    table = []
    for sail in entries:
        scores = [race_points(sail, race, entries) for race in races]
        table.append(Standing(sail, sum(scores)))
    return sorted(table, key=lambda row: (row.points, row.sail))
