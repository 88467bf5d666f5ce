/** The normal distribution's 97.5th percentile. */
const Z = 1.959963984540054;

export interface Rate {
  hits: number;
  n: number;
  /** The rate and the ends of its interval are null when nothing was measured. */
  rate: number | null;
  low: number | null;
  high: number | null;
}

/** Computes a rate and its Wilson 95% score interval. */
export function computeRate(hits: number, n: number): Rate {
  if (n === 0) return { hits, n, rate: null, low: null, high: null };
  const centre = (hits + Z ** 2 / 2) / (n + Z ** 2);
  const half = (Z * Math.sqrt((hits * (n - hits)) / n + Z ** 2 / 4)) / (n + Z ** 2);
  return { hits, n, rate: hits / n, low: hits === 0 ? 0 : centre - half, high: hits === n ? 1 : centre + half };
}

type Count = Pick<Rate, "hits" | "n">;

/**
 * An exact two-sided test of whether two sets of samples differ. With one case it is Fisher's test. With several it is
 * stratified by case, because pooling cases of different difficulty could hide a difference or invent one.
 */
export function runExactTest(cases: readonly (readonly [Count, Count])[]): { p: number; secondIsHigher: boolean } {
  const probabilities = cases
    .map(([a, b]) => computeHypergeometric(a.hits + b.hits, a.n + b.n, b.n))
    .reduce(convolve, [1]);
  const observed = cases.reduce((sum, [, b]) => sum + b.hits, 0);
  const expected = probabilities.reduce((sum, probability, hits) => sum + probability * hits, 0);
  // The margin stops rounding errors from making equal probabilities differ.
  const unlikelier = probabilities.filter((probability) => probability <= (probabilities[observed] ?? 0) * (1 + 1e-7));
  const p = unlikelier.reduce((sum, probability) => sum + probability, 0);
  return { p: Math.min(1, p), secondIsHigher: observed > expected };
}

/** The probability of each number of hits among `drawn` of `total` runs. */
function computeHypergeometric(hits: number, total: number, drawn: number): number[] {
  const logFactorials = [0];
  for (let n = 1; n <= total; n++) logFactorials.push((logFactorials[n - 1] ?? 0) + Math.log(n));
  const logChoose = (n: number, k: number) =>
    k < 0 || k > n ? -Infinity : (logFactorials[n] ?? 0) - (logFactorials[k] ?? 0) - (logFactorials[n - k] ?? 0);
  return Array.from({ length: drawn + 1 }, (_, k) =>
    Math.exp(logChoose(hits, k) + logChoose(total - hits, drawn - k) - logChoose(total, drawn)),
  );
}

function convolve(a: number[], b: number[]): number[] {
  const sums = new Array<number>(a.length + b.length - 1).fill(0);
  for (const [i, x] of a.entries()) for (const [j, y] of b.entries()) sums[i + j] = (sums[i + j] ?? 0) + x * y;
  return sums;
}
