import { z } from "zod";

/** `input` leaves out what was read from the cache or written to it. */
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
  /** A login paid, so the cost is a list-price equivalent. */
  subscription: z.boolean().optional(),
});

export type Spent = z.infer<typeof spentSchema>;
