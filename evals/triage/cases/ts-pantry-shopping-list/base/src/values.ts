export function itemName(text: string): string {
  const name = text.trim().toLowerCase();
  if (name === "") throw new RangeError("an item needs a name");
  return name;
}

export function counted(value: number, what: string): number {
  if (!Number.isInteger(value) || value < 1) throw new RangeError(`${what} must be a whole number above 0`);
  return value;
}
