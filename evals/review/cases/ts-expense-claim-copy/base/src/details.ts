export interface Details {
  purpose: string;
  cents: number;
  payoutAccount: string;
}

function isText(value: unknown): value is string {
  return typeof value === "string" && value.trim() !== "" && value.length <= 200;
}

export function parseDetails(input: unknown): Details | undefined {
  if (typeof input !== "object" || input === null) return undefined;
  const { purpose, cents, payoutAccount } = input as Record<string, unknown>;
  if (!isText(purpose) || !isText(payoutAccount)) return undefined;
  if (typeof cents !== "number" || !Number.isSafeInteger(cents) || cents <= 0) return undefined;
  return { purpose, cents, payoutAccount };
}
