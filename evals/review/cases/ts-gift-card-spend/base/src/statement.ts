import type { Ledger } from "./ledger.ts";
import { formatCents } from "./money.ts";

export function statement(ledger: Ledger, card: string): string[] {
  const lines = ledger.entries(card).map((entry) => `${entry.kind} ${formatCents(entry.cents)}`);
  return [...lines, `balance ${formatCents(ledger.balance(card))}`];
}
