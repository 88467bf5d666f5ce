import type { Gitlab } from "@gitbeaker/rest";
import { z } from "zod";
import type { Fetch } from "../../host/company-fetch.js";
import { createRequester } from "./requester.js";

export type GitLabApi = InstanceType<typeof Gitlab<false>>;

/** The largest page that GitLab serves. Gitbeaker follows the links to the later ones. */
export const ALL_PAGES = { perPage: 100 };

/** One project on a server. `path` has its groups and its name, and the API takes it in place of an id. */
export interface Project {
  api: GitLabApi;
  path: string;
}

const accessSchema = z.object({ access_level: z.int() }).nullish();

const settingsSchema = z.object({
  id: z.int(),
  visibility: z.string(),
  archived: z.boolean().optional(),
  merge_method: z.string().optional(),
  remove_source_branch_after_merge: z.boolean().nullish(),
  enforce_auth_checks_on_uploads: z.boolean().nullish(),
  /** Each of these is "enabled", "disabled", or "private" for members only. */
  repository_access_level: z.string().optional(),
  merge_requests_access_level: z.string().optional(),
  issues_access_level: z.string().optional(),
  builds_access_level: z.string().optional(),
  forked_from_project: z.object({ path_with_namespace: z.string() }).nullish(),
  permissions: z.object({ project_access: accessSchema, group_access: accessSchema }).optional(),
});
export type ProjectSettings = z.infer<typeof settingsSchema>;

export async function createApi(apiUrl: string, token: string, fetch: Fetch): Promise<GitLabApi> {
  const { Gitlab } = await import("@gitbeaker/rest");
  return new Gitlab({
    host: apiUrl.replace(/\/api\/v4$/, ""),
    // Our fetch has its own deadline.
    queryTimeout: null,
    requesterFn: ({ url }) => createRequester(url, token, fetch),
  });
}

export async function readSettings({ api, path }: Project): Promise<ProjectSettings> {
  return settingsSchema.parse(await api.Projects.show(path));
}
