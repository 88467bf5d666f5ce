import { CardError } from "./errors.ts";

export function checkAmount(cents: number): void {
  if (!Number.isSafeInteger(cents) || cents <= 0) {
    throw new CardError("bad-amount", "an amount is a positive whole number of cents");
  }
}

export function formatCents(cents: number): string {
  return (cents / 100).toFixed(2);
}
