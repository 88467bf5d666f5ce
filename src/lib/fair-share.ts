/** Divides a budget among needs: each gets what it needs or an equal part of what is left, whichever is less. */
export function divideFairly(needs: readonly number[], budget: number): number[] {
  const shares = needs.map(() => 0);
  const smallestFirst = [...needs.entries()].sort((a, b) => a[1] - b[1]);
  let left = budget;
  for (const [served, [index, need]] of smallestFirst.entries()) {
    const share = Math.min(need, Math.floor(left / (needs.length - served)));
    shares[index] = share;
    left -= share;
  }
  return shares;
}
