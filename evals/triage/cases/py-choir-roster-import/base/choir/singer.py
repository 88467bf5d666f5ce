from dataclasses import dataclass

SECTIONS = ("soprano", "alto", "tenor", "bass")


class RosterError(Exception):
    pass


@dataclass(frozen=True)
class Singer:
    email: str
    section: str


def make_singer(email, section):
    email, section = email.strip().lower(), section.strip().lower()
    local, _, domain = email.partition("@")
    if not local or "." not in domain:
        raise RosterError(f"not an address: {email!r}")
    if section not in SECTIONS:
        raise RosterError(f"not a section: {section!r}")
    return Singer(email, section)
