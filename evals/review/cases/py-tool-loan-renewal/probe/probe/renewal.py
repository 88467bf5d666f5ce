import sys
from datetime import date

from toolshed.desk import Desk
from toolshed.model import Refused, Tool

day = date(2024, 5, 1)
desk = Desk([Tool("D1", "Drill", 7)])
desk.lend("D1", "m1", day)
desk.wait_for("D1", "m2")
try:
    desk.renew("D1", "m1", day)
except Refused:
    sys.exit(0)
sys.exit("renewed although another member is waiting")
