from dataclasses import dataclass

from . import log


@dataclass(frozen=True)
class Tariff:
    standing: int
    per_kwh: int
    per_peak_kw: int = 0


def _peak_charge(usage, tariff):
    watts = 2 * max((r.wh for r in usage), default=0)
    return watts * tariff.per_peak_kw // 1000


def monthly_bill(path, meter, month, tariff):
    usage = log.load(path, meter, month)
    energy = sum(r.wh for r in usage) * tariff.per_kwh // 1000
    return tariff.standing + energy + _peak_charge(usage, tariff)
