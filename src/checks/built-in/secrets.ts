import { findLeaksBetween, isAlreadyIn } from "../../git/leaks.js";
import { describeLeak, type Leak } from "../../git/patch-secrets.js";
import { HOST_CREDENTIAL } from "../../git/secret-scanner.js";
import { digest } from "../../lib/digest.js";
import { isUnder } from "../../lib/file-tree.js";
import type { RunContext } from "../../run/context.js";
import { getBehaviour } from "../../run/rules/kinds/index.js";
import type { CheckInput, CheckOutput } from "../check.js";
import { toNewFindings } from "../rules/result.js";

const MAX_FINDINGS = 20;

/**
 * The credentials that `to` adds to `from`, except those that the repo already had when the run began. The host's own
 * are always found. With `byPattern`, so is anything that looks like a credential.
 */
async function findNewLeaks(
  { plan, repo, secrets }: RunContext,
  from: string,
  to: string,
  byPattern: boolean,
): Promise<Leak[]> {
  const published = [...new Set([from, plan.base.sha, getBehaviour(plan).mergesCommit ?? plan.base.sha])];
  const seen = new Set<string>();
  const leaks: Leak[] = [];
  for await (const leak of findLeaksBetween(repo.git, [from, to], secrets)) {
    const isFixture = plan.settings.secretFixtures.some((path) => isUnder(leak.path, path));
    if ((leak.kind !== HOST_CREDENTIAL && (isFixture || !byPattern)) || seen.has(leak.path + leak.text)) continue;
    seen.add(leak.path + leak.text);
    if (!(await isAlreadyIn(repo.git, published, leak))) leaks.push(leak);
    if (leaks.length === MAX_FINDINGS) break;
  }
  return leaks;
}

/** Why a commit of this tree must not leave the run. The host's own credentials count even if the check is off. */
export async function findReasonToWithhold(
  context: RunContext,
  parent: string,
  tree: string,
): Promise<string | undefined> {
  const isRequired = context.plan.checks.some(({ name, required }) => name === "secrets" && required);
  const [leak] = await findNewLeaks(context, parent, tree, isRequired);
  return leak && describeLeak(leak);
}

/** Fails a change that adds a credential. It only reads the two commits, so it needs no sandbox. */
export async function run({ context, commit }: CheckInput): Promise<CheckOutput> {
  const leaks = await findNewLeaks(context, context.plan.base.sha, commit, true);
  if (leaks.length === 0) return { outcome: "passed" };
  const findings = toNewFindings(
    leaks.map(({ kind, path, line }) => ({
      rule: "credential",
      file: path,
      line,
      severity: "critical" as const,
      message: `The change adds ${kind}. Take it out. A test can put a made-up one together as it runs.`,
    })),
  );
  return {
    outcome: "failed",
    note: "the change adds a credential",
    findings,
    signature: digest(findings.map(({ key }) => key)),
  };
}
