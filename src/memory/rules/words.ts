export function listWords(text: string): string[] {
  return (
    text
      .normalize("NFKC")
      .toLowerCase()
      .match(/[\p{L}\p{N}_]+/gu) ?? []
  );
}

/** The share of their words that two texts have in common, from 0 to 1. */
export function measureSimilarity(first: string, second: string): number {
  const [a, b] = [new Set(listWords(first)), new Set(listWords(second))];
  const shared = [...a].filter((word) => b.has(word)).length;
  return shared / Math.max(1, a.size + b.size - shared);
}

/** The words that can only be names in code, such as `parseAmount` and `to_cents`. */
export function listIdentifiers(text: string): string[] {
  return (text.match(/\w+/g) ?? []).filter((word) => word.length >= 6 && /^[a-z]+[A-Z]|[a-zA-Z]_[a-zA-Z]/.test(word));
}
