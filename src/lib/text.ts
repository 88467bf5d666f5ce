export function normaliseLines(text: string): string {
  return text
    .replace(/^\uFEFF+/, "")
    .replace(/(\r+)(\n?)/g, (_, returns: string, feed: string) => feed || "\n".repeat(returns.length));
}

/** Cuts text to `limit` UTF-16 units, ellipsis included, never inside a surrogate pair. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  return `${text.slice(0, Math.max(0, limit - 1)).replace(/[\uD800-\uDBFF]$/, "")}…`;
}

/** Drops the colour codes that text copied from a terminal brings with it. */
export function withoutEscapes(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: matching escapes is the point
  return text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "");
}

/** Drops terminal escapes, control characters and direction overrides; keeps line breaks and tabs. */
export function printable(text: string): string {
  return withoutEscapes(text)
    .replace(/\r\n?/g, "\n")
    .replace(/[^\P{Cc}\n\t]|[\u202A-\u202E\u2066-\u2069]/gu, "");
}

export function toOneLine(text: string): string {
  return printable(text).replace(/\s+/g, " ").trim();
}

export function escapeRegExp(text: string): string {
  return text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
}

/** Whether `words` appear in the text, and not as part of a longer word. */
export function hasWords(text: string, words: string, flags = ""): boolean {
  return words !== "" && new RegExp(`(?<!\\w)${escapeRegExp(words)}(?!\\w)`, flags).test(text);
}

/** Wraps text in a code fence that nothing inside it can close. */
export function fence(text: string, language = "text"): string {
  let longest = 2;
  for (const [run] of text.matchAll(/`+/g)) longest = Math.max(longest, run.length);
  const bar = "`".repeat(longest + 1);
  return `${bar}${language}\n${text}\n${bar}`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Shortens each absolute path to its last name, so that a public issue does not show the host's folders. */
export function withoutFolders(text: string): string {
  return text.replace(/(?<![\w:/.-])(?:\/[\w.@~+-]+)+\/([\w.@~+-]+)/g, "…/$1");
}

export function formatUsd(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
}

interface CostFigure {
  usd: number;
  unknownTurns?: number;
  estimated: boolean;
  subscription: boolean;
}

export function formatCost({ usd, unknownTurns = 0, estimated, subscription }: CostFigure): string {
  const labels = [estimated ? "estimate" : [], subscription ? "list-price equivalent" : []].flat().join(", ");
  const known = formatUsd(usd) + (labels && ` (${labels})`);
  return unknownTurns === 0 ? known : `${known} + ${plural(unknownTurns, "turn")} of unknown cost`;
}

export function ago(time: string): string {
  const minutes = Math.max(0, Math.floor((Date.now() - Date.parse(time)) / 60_000));
  if (minutes < 120) return minutes === 0 ? "just now" : `${minutes}m ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`;
}

export function takeLastLines(output: string): string {
  return output.trim().split("\n").slice(-15).join("\n").slice(-1500);
}
