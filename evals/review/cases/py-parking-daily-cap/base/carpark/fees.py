def fee(tariff, minutes):
    if minutes < 0:
        raise ValueError("a stay cannot be negative")
    if minutes <= tariff.grace_minutes:
        return 0
    hours = (minutes + 59) // 60
    return hours * tariff.hourly
