import { sumUsage, type UsageRecord } from "./usage.js";

export type Spending = Omit<UsageRecord, "id" | "job" | "finished">;

export interface SpendFigures {
  usd: number;
  /** `input` does not include cache reads or writes. */
  tokens: { input: number; cache_read: number; cache_write: number; output: number };
  /** Part of the cost is an estimate, because the token count or the price was unknown. */
  estimated: boolean;
  /** A subscription paid for part of it. That part is shown as what an API key would have been charged. */
  list_price_equivalent: boolean;
}

export interface SpendRow extends SpendFigures {
  name: string;
}

export interface SpendReport extends Omit<SpendFigures, "usd"> {
  since: string | null;
  total_usd: number;
  last_24_hours_usd: number;
  host_ceiling_usd: number | null;
  /** Oldest first, in the host's time zone. The other lists are sorted by cost, highest first. */
  by_day: SpendRow[];
  by_repository: SpendRow[];
  by_story: (SpendRow & { task_id: string })[];
  by_role: SpendRow[];
  by_model: SpendRow[];
  /** The cost of each merged PR, including its reviews and fixes. */
  merged_prs: SpendRow[];
  /** The total spend, including unmerged work, divided by the number of merged PRs. */
  usd_per_merged_pr: number | null;
}

type Breakdown = Omit<SpendReport, "since" | "last_24_hours_usd" | "host_ceiling_usd">;

export function breakDown(records: readonly Spending[], mergedPrUrls: ReadonlySet<string>): Breakdown {
  const { usd, ...totals } = sumFigures(records);
  const titles = new Map(records.map(({ taskId, title }) => [taskId, title]));
  const merged = groupBy(records, ({ prUrl }) => prUrl ?? "").filter(({ name }) => mergedPrUrls.has(name));
  return {
    total_usd: usd,
    ...totals,
    by_day: groupBy(records, ({ at }) => toLocalDate(at)).sort((a, b) => a.name.localeCompare(b.name)),
    by_repository: groupBy(records, ({ repo }) => repo),
    by_story: groupBy(records, ({ taskId }) => taskId).map((row) => ({
      ...row,
      name: titles.get(row.name) ?? "",
      task_id: row.name,
    })),
    by_role: groupBy(records, ({ role }) => role),
    by_model: groupBy(records, ({ model }) => model),
    merged_prs: merged,
    usd_per_merged_pr: merged.length > 0 ? usd / merged.length : null,
  };
}

/** luxon would do this too, but takes longer to load than the report takes to compute. */
function toLocalDate(time: string): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, "YYYY-MM-DD".length);
}

function groupBy(records: readonly Spending[], getName: (record: Spending) => string): SpendRow[] {
  const groups = new Map<string, Spending[]>();
  for (const record of records) {
    const name = getName(record);
    if (!groups.get(name)?.push(record)) groups.set(name, [record]);
  }
  return [...groups].map(([name, group]) => ({ name, ...sumFigures(group) })).sort((a, b) => b.usd - a.usd);
}

function sumFigures(records: readonly Spending[]): SpendFigures {
  const { costUsd, tokens, estimated, subscription } = sumUsage(records);
  return {
    usd: costUsd,
    tokens: {
      input: tokens.input,
      cache_read: tokens.cacheRead,
      cache_write: tokens.cacheWrite,
      output: tokens.output,
    },
    estimated,
    list_price_equivalent: subscription,
  };
}
