class Forbidden(Exception):
    pass


class BadName(Exception):
    pass


class Missing(Exception):
    pass


class Taken(Exception):
    pass
