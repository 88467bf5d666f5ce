import { isAlreadyIn, leaksBetween } from "../git/leaks.js";
import { describeLeak, type Leak } from "../git/patch-secrets.js";
import { KNOWN } from "../git/secret-scanner.js";
import { digest } from "../lib/digest.js";
import { isUnder } from "../lib/file-tree.js";
import type { RunContext } from "../run/context.js";
import type { Found, Subject } from "./command-check.js";
import { withKeys } from "./rules/result.js";

const MAX_FINDINGS = 20;

/** The credentials that a tree adds to a commit, but for those that were published before the run began. */
async function newLeaks(
  { plan, repo, secrets }: RunContext,
  from: string,
  to: string,
  shapes: boolean,
): Promise<Leak[]> {
  const published = [...new Set([from, plan.base.sha, ...(plan.job?.merges ? [plan.job.baseTip] : [])])];
  const seen = new Set<string>();
  const leaks: Leak[] = [];
  for await (const leak of leaksBetween(repo.git, [from, to], secrets)) {
    const isFixture = plan.settings.secretFixtures.some((path) => isUnder(leak.path, path));
    if ((leak.kind !== KNOWN && (isFixture || !shapes)) || seen.has(leak.path + leak.text)) continue;
    seen.add(leak.path + leak.text);
    if (!(await isAlreadyIn(repo.git, published, leak)) && leaks.push(leak) === MAX_FINDINGS) break;
  }
  return leaks;
}

/** What keeps a commit of this tree inside the run. The host's own credentials do, even where the check is off. */
export async function reasonToWithhold(context: RunContext, parent: string, tree: string): Promise<string | undefined> {
  const isRequired = context.plan.checks.some(({ name, required }) => name === "secrets" && required);
  const [leak] = await newLeaks(context, parent, tree, isRequired);
  return leak && describeLeak(leak);
}

/** Reads the two commits and runs nothing, so it needs no sandbox. */
export async function secretsCheck({ context, commit }: Subject): Promise<Found> {
  const leaks = await newLeaks(context, context.plan.base.sha, commit, true);
  if (leaks.length === 0) return { outcome: "passed" };
  const findings = withKeys(
    leaks.map(({ kind, path, line }) => ({
      rule: "credential",
      file: path,
      line,
      severity: "critical" as const,
      message: `The change adds ${kind}. Take it out. A test can put a made-up one together as it runs.`,
    })),
  ).map((finding) => ({ ...finding, preexisting: false }));
  return {
    outcome: "failed",
    note: "the change adds a credential",
    findings,
    signature: digest(findings.map(({ key }) => key)),
  };
}
