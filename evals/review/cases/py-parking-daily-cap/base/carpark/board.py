def _money(cents):
    return f"{cents // 100}.{cents % 100:02d}"


def board(tariff):
    lines = [f"Each hour {_money(tariff.hourly)}"]
    if tariff.grace_minutes:
        lines.append(f"Up to {tariff.grace_minutes} minutes free")
    return lines
