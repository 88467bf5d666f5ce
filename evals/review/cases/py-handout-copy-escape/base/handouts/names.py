import unicodedata

from .errors import BadName

MAX_BYTES = 200


def canonical(name):
    """The one spelling under which a name is stored."""
    return unicodedata.normalize("NFKC", name).replace("\\", "/").lower()


def check_name(name):
    if not name.isprintable() or len(name.encode()) > MAX_BYTES:
        raise BadName("unprintable or too long")
    if any(part in ("", ".", "..") for part in name.split("/")):
        raise BadName("not a plain relative name")
    return name
