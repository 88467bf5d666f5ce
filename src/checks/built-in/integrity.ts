import type { Found, Subject } from "./command-check.js";
import { weakenings } from "./rules/integrity/index.js";
import { withKeys } from "./rules/result.js";

/** Reads the two commits and runs nothing, so it needs no sandbox. */
export async function integrityCheck({ context, commit, files }: Subject): Promise<Found> {
  const { host, plan } = context;
  const [base, head] = await Promise.all([
    host.readCommitFiles(context, plan.base.sha),
    host.readCommitFiles(context, commit),
  ]);
  const commands = plan.checks.flatMap((check) =>
    check.stage === "format" || check.stage === "regenerate" ? [] : check.commands,
  );
  const findings = withKeys(await weakenings({ base, head, files }, commands)).map((finding) => ({
    ...finding,
    preexisting: false,
  }));
  if (findings.length === 0) return { outcome: "passed" };
  return { outcome: "failed", note: "the change weakens how it is judged", findings };
}
