import { z } from "zod";
import type { CiStatus } from "../forge.js";
import { type GiteaApi, PAGE } from "./api.js";

const statusSchema = z.object({
  status: z.string(),
  context: z.string(),
  description: z.string(),
  target_url: z.string(),
});
const combinedSchema = z.object({ statuses: z.array(statusSchema).nullish() });

export async function readCi({ call }: GiteaApi, sha: string): Promise<CiStatus> {
  const statuses: z.infer<typeof statusSchema>[] = [];
  for (let page = 1; statuses.length === (page - 1) * PAGE; page++)
    statuses.push(
      ...((await call(combinedSchema, "GET", `/commits/${sha}/status?limit=${PAGE}&page=${page}`)).statuses ?? []),
    );
  const failures = statuses
    .filter(({ status }) => status === "failure" || status === "error")
    .map(({ context, target_url, description }) => ({
      name: context,
      url: target_url,
      readDetail: async () => description,
    }));
  return { failures, unknown: null };
}
