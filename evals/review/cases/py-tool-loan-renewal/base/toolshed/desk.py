from datetime import timedelta

from .model import Loan, Refused


class Desk:
    def __init__(self, tools):
        self._tools = {tool.code: tool for tool in tools}
        self._loans = {}
        self._waiting = {code: [] for code in self._tools}

    def lend(self, code, member, today):
        tool = self._tool(code)
        if code in self._loans:
            raise Refused("already on loan")
        queue = self._waiting[code]
        if queue and queue[0] != member:
            raise Refused("kept for another member")
        if queue:
            queue.pop(0)
        self._loans[code] = Loan(tool, member, today + timedelta(days=tool.loan_days))
        return self._loans[code]

    def take_back(self, code):
        if self._loans.pop(code, None) is None:
            raise Refused("not on loan")

    def wait_for(self, code, member):
        self._tool(code)
        loan = self._loans.get(code)
        if loan and loan.member == member:
            raise Refused("already borrowed by this member")
        if member not in self._waiting[code]:
            self._waiting[code].append(member)

    def loans_of(self, member):
        loans = [loan for loan in self._loans.values() if loan.member == member]
        return sorted(loans, key=lambda loan: loan.due)

    def _tool(self, code):
        if code not in self._tools:
            raise Refused("unknown tool")
        return self._tools[code]
