from .model import Refused


def check_can_leave(tenant):
    if tenant.owed > 0:
        raise Refused(f"{tenant.id} must settle up before leaving")
