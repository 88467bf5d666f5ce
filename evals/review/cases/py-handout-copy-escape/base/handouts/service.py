from .errors import Forbidden
from .names import canonical, check_name


class Handouts:
    def __init__(self, disk, roles):
        """roles maps (user, course) to "tutor" or "student"."""
        self._disk = disk
        self._roles = roles

    def upload(self, user, course, name, data):
        self._require(user, course, "tutor")
        name = check_name(canonical(name))
        self._disk.create(course, name, data)
        return name

    def download(self, user, course, name):
        self._require(user, course, "tutor", "student")
        return self._disk.read(course, check_name(canonical(name)))

    def _require(self, user, course, *roles):
        if self._roles.get((user, course)) not in roles:
            raise Forbidden(course)
