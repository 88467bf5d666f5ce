import { z } from "zod";

export const ciFailureSchema = z.object({ name: z.string(), url: z.string(), detail: z.string() });

export type CiFailure = z.infer<typeof ciFailureSchema>;
