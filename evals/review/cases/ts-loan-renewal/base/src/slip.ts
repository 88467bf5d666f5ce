import type { Loan } from "./library.ts";

export function slip(loan: Loan): string {
  const lines = [`Tool: ${loan.tool}`, `Member: ${loan.member}`, `Due: ${loan.due}`];
  return lines.join("\n");
}
