import sys
import tempfile
from pathlib import Path

from meterlog.billing import Tariff, monthly_bill

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "site.log")
    path.write_text("A,2024-03-01T00:00,1000\nA,2024-03-01T00:30,3000\n")
    bill = monthly_bill(path, "A", (2024, 3), Tariff(900, 30, 100))
if bill != 1620:
    sys.exit(f"billed {bill}, not 1620")
