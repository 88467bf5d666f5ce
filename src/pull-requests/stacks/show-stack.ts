import type { PullRequest } from "../../forges/forge.js";
import { MAX_BODY } from "../rules/text.js";
import type { StackEntry } from "./rules/entry.js";
import { MAX_SHOWN, withStackSection } from "./rules/section.js";
import type { Stack } from "./stack.js";

/** One more than a body shows, which tells it that there are more. */
export function listNearest({ entries }: Stack, { branch }: StackEntry): Promise<StackEntry[]> {
  return entries.walk([branch], ({ parents, dependents }) => [...parents, ...dependents], MAX_SHOWN + 1);
}

/** Brings the stack section of a PR's body up to date. */
export async function showStack(stack: Stack, entry: StackEntry, pr: PullRequest): Promise<void> {
  const body = withStackSection(pr.body, entry, await listNearest(stack, entry));
  if (body !== pr.body && body.length <= MAX_BODY) await stack.remote.forge?.setBody(pr.number, body);
}
