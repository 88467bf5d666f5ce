from choir.singer import SECTIONS


def headcount(roster):
    return {name: len(roster.section(name)) for name in SECTIONS}


def short_sections(roster, minimum):
    """The sections that need more singers, highest voice first."""
    return [name for name, count in headcount(roster).items() if count < minimum]
