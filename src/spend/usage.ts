import { z } from "zod";
import { TOOLS } from "../engines/rules/agents.js";
import { type Spent, tokensSchema } from "./rules/spent.js";

/** Whose requests a broker counts. */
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
  /** A login pays for it, so its dollars are what a key would have been charged. */
  subscription: z.boolean(),
});
export type Spender = z.infer<typeof spenderSchema>;

/** One request to a model. It is recorded when its answer begins, and again, under the same id, as more is known. */
export const usageRecordSchema = spenderSchema.extend({
  id: z.string(),
  at: z.string(),
  model: z.string(),
  /** As the vendor reported them. */
  tokens: tokensSchema,
  usd: z.number(),
  /** The model has no known price, or the answer ended before the vendor had reported all its tokens. */
  estimated: z.boolean(),
  finished: z.boolean(),
});
export type UsageRecord = z.infer<typeof usageRecordSchema>;

/** An answer that is still unfinished after this long has lost its broker. */
const LONGEST_ANSWER_MS = 15 * 60_000;

/** Leaves out the requests in flight, whose estimates are mostly too high. */
export function withoutRequestsInFlight(records: readonly UsageRecord[], now: number): UsageRecord[] {
  return records.filter(({ finished, at }) => finished || now - Date.parse(at) > LONGEST_ANSWER_MS);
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
