import { z } from "zod";

export const labRefSchema = z.object({ kind: z.literal("lab"), number: z.int(), url: z.string(), agent: z.string() });
export type LabRef = z.infer<typeof labRefSchema>;
