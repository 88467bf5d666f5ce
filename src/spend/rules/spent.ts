import { z } from "zod";

/** `input` does not include cache reads or writes. */
export const tokensSchema = z.object({
  input: z.number(),
  cacheRead: z.number(),
  cacheWrite: z.number(),
  output: z.number(),
});

/** What a job's broker counted. Version 0.1.0 recorded only the cost, and null where the CLI had not reported one. */
export const spentSchema = z.object({
  costUsd: z.number().nullable(),
  tokens: tokensSchema.optional(),
  estimated: z.boolean().optional(),
  /** A subscription paid, so the cost is what an API key would have been charged. */
  subscription: z.boolean().optional(),
});

export type Spent = z.infer<typeof spentSchema>;
