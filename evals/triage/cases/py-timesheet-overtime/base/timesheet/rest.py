from datetime import timedelta

LEAST_REST = timedelta(hours=11)


def short_rests(sheet, worker):
    """Pairs of shifts on different days with too little rest between them."""
    shifts = sheet.shifts_of(worker)
    return [
        (first, second)
        for first, second in zip(shifts, shifts[1:])
        if first.start.date() != second.start.date() and second.start - first.end < LEAST_REST
    ]
