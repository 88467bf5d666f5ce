import picomatch from "picomatch";
import { z } from "zod";
import { getHttpStatus, type PlannedPush } from "../forge.js";
import { encodeBranch, type GiteaApi } from "./api.js";

const protectionSchema = z.object({
  rule_name: z.string(),
  enable_push: z.boolean(),
  enable_push_whitelist: z.boolean(),
  push_whitelist_usernames: z.array(z.string()).nullish(),
  push_whitelist_teams: z.array(z.string()).nullish(),
  require_signed_commits: z.boolean(),
});
const branchSchema = z.object({ user_can_push: z.boolean() });

/**
 * Describes the protection that would refuse a push. Gitea shows its rules only to admins. Other users can only ask
 * whether they may push to an existing branch.
 */
export async function findPushObstacle(
  api: GiteaApi,
  { branch, isNew, signed }: PlannedPush,
): Promise<string | undefined> {
  const unlessForbidden = (error: unknown) => {
    if (getHttpStatus(error) !== 403 && getHttpStatus(error) !== 404) throw error;
    return undefined;
  };
  const existing = isNew
    ? undefined
    : await api.call(branchSchema, "GET", `/branches/${encodeBranch(branch)}`).catch(unlessForbidden);
  if (existing?.user_can_push === false) return "it is protected";

  // The rules are listed by priority, and the first match applies.
  const rules = await api.call(z.array(protectionSchema), "GET", "/branch_protections").catch(unlessForbidden);
  const rule = rules?.find(({ rule_name }) => matchesGlob(branch, rule_name));
  if (!rule) return undefined;
  const name = `the branch protection "${rule.rule_name}"`;
  if (!rule.enable_push) return `${name} allows no push`;
  if (rule.require_signed_commits && !signed) return `${name} requires signed commits`;
  const self = rule.enable_push_whitelist && !rule.push_whitelist_teams?.length && (await api.self());
  return self && !rule.push_whitelist_usernames?.includes(self) ? `${name} does not let ${self} push` : undefined;
}

function matchesGlob(branch: string, glob: string): boolean {
  return picomatch.isMatch(branch, glob, { dot: true, nonegate: true, noextglob: true });
}
