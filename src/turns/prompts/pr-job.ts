import { divideFairly } from "../../lib/fair-share.js";
import { clip, fence, toOneLine } from "../../lib/text.js";
import { findThreadsToFix } from "../../pull-requests/rules/replies.js";
import { findPrJob } from "../../run/rules/plan.js";
import type { RunRecord } from "../../run/rules/record.js";

const CLAIMS_BUDGET = 200_000;
const CI_BUDGET = 100_000;

function describeLocation(path: string | null, line: number | null): string {
  if (path === null) return "";
  return line && line > 0 ? `On ${path}:${line}\n\n` : `On ${path}, at a line that is no longer there\n\n`;
}

/** The prompt values for a PR job. Comments and CI output are other people's text, so they go in code fences. */
export function buildJobView(run: RunRecord) {
  const job = findPrJob(run.plan);
  if (!job) return { onPr: false };
  const claims = findThreadsToFix(run);
  const shares = divideFairly(
    claims.map(({ text }) => text.length),
    CLAIMS_BUDGET,
  );
  const ciShares = divideFairly(
    job.ciFailures.map(({ detail }) => detail.length),
    CI_BUDGET,
  );
  return {
    onPr: true,
    reviewOnly: job.kind === "review",
    fixOnly: job.reviewFrom !== null,
    baseBranch: toOneLine(run.plan.base.branch),
    prHead: job.head,
    merged: job.merges,
    hasConflicts: job.conflicts.length > 0,
    conflicts: fence(job.conflicts.join("\n")),
    hasClaims: claims.length > 0,
    claims: claims.map(({ id, path, line, text }, index) => ({
      id,
      text: fence(describeLocation(path, line) + clip(text, shares[index] ?? 0)),
    })),
    hasCiFailures: job.ciFailures.length > 0,
    ciFailures: job.ciFailures.map(({ name, url, detail }, index) => {
      // A log's errors are at its end.
      const shown = detail.slice(detail.length - (ciShares[index] ?? 0));
      return fence([name, url, shown].filter(Boolean).join("\n"));
    }),
  };
}
