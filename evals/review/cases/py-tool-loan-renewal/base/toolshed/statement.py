def statement(desk, member, today):
    """One line for each of the member's loans, soonest due first."""
    lines = []
    for loan in desk.loans_of(member):
        line = f"{loan.tool.name}: due {loan.due.isoformat()}"
        if loan.overdue(today):
            line += " OVERDUE"
        lines.append(line)
    return lines
