from datetime import datetime, timedelta

from timesheet.sheet import Sheet
from timesheet.shift import Shift


def shift(start, hours, worker="B01"):
    begin = datetime.fromisoformat(start)
    return Shift(worker, begin, begin + timedelta(hours=hours))


def sheet_of(*shifts):
    sheet = Sheet()
    for each in shifts:
        sheet.record(each)
    return sheet
