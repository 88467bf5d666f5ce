import { z } from "zod";
import { TOOLS } from "../engines/rules/agents.js";
import { type Spent, tokensSchema } from "./rules/spent.js";

/** Identifies the job and the run that a broker's requests are charged to. */
const spenderSchema = z.object({
  repo: z.string(),
  taskId: z.string(),
  runId: z.string(),
  title: z.string(),
  /** The PR that a review or a converge works on. */
  prUrl: z.string().nullable(),
  /** The name of the turn's job. */
  job: z.string(),
  role: z.string(),
  tool: z.enum(TOOLS),
  /** A subscription pays, so the cost is what an API key would have been charged. */
  subscription: z.boolean(),
});
export type Spender = z.infer<typeof spenderSchema>;

/**
 * One request to a model. It is recorded when its response begins, and again under the same id with each usage report.
 */
export const usageRecordSchema = spenderSchema.extend({
  id: z.string(),
  at: z.string(),
  model: z.string(),
  /** As the vendor reported them. */
  tokens: tokensSchema,
  usd: z.number(),
  /** The model has no known price, or the response ended before the vendor had reported all its tokens. */
  estimated: z.boolean(),
  finished: z.boolean(),
});
export type UsageRecord = z.infer<typeof usageRecordSchema>;

/** If a response is still unfinished after this long, its broker must have died. */
const MAX_RESPONSE_MS = 15 * 60_000;

/** Leaves out the requests that are still in flight, because their estimates are usually too high. */
export function withoutRequestsInFlight(records: readonly UsageRecord[], now: number): UsageRecord[] {
  return records.filter(({ finished, at }) => finished || now - Date.parse(at) > MAX_RESPONSE_MS);
}

export function sumUsd(records: readonly Pick<UsageRecord, "usd">[]): number {
  return Math.round(records.reduce((sum, { usd }) => sum + usd, 0) * 1e9) / 1e9;
}

export function sumUsage(
  records: readonly Pick<UsageRecord, "usd" | "tokens" | "estimated" | "subscription">[],
): Required<Spent> & { costUsd: number } {
  const sum = (kind: keyof UsageRecord["tokens"]) => records.reduce((total, { tokens }) => total + tokens[kind], 0);
  return {
    costUsd: sumUsd(records),
    tokens: { input: sum("input"), cacheRead: sum("cacheRead"), cacheWrite: sum("cacheWrite"), output: sum("output") },
    estimated: records.some(({ estimated }) => estimated),
    subscription: records.some(({ subscription }) => subscription),
  };
}
