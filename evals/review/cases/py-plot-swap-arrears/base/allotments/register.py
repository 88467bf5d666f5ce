from . import rules
from .model import Refused, Tenant


class Register:
    def __init__(self, plots):
        self._plots = dict.fromkeys(plots)
        self.journal = []

    def tenant(self, plot):
        tenant = self._plots.get(plot)
        if tenant is None:
            raise Refused(f"plot {plot} is not let")
        return tenant

    def let(self, plot, tenant_id, today):
        if plot not in self._plots or self._plots[plot] is not None:
            raise Refused(f"plot {plot} is not available")
        self._plots[plot] = Tenant(tenant_id, today)
        self.journal.append((today, f"let {plot} to {tenant_id}"))

    def charge(self, plot, amount):
        self.tenant(plot).owed += amount

    def pay(self, plot, amount):
        self.tenant(plot).owed -= amount

    def end(self, plot, today):
        rules.check_can_leave(self.tenant(plot))
        self._plots[plot] = None
        self.journal.append((today, f"ended {plot}"))
