import re


def _list(items, query):
    page = query.get("page", "0")
    if not re.fullmatch(r"[0-9]{1,4}", page):
        return 400, {"error": "page must be a number"}
    return 200, {"items": items.unclaimed(int(page))}


ROUTES = {"/items": _list}


def handle(items, path, query):
    route = ROUTES.get(path)
    if route is None:
        return 404, {"error": "not found"}
    return route(items, query)
