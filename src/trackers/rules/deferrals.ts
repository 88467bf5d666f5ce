import { digest } from "../../lib/digest.js";
import { clip, fence, printable, toOneLine } from "../../lib/text.js";
import { computeLedger, type RunRecord } from "../../run/rules/record.js";

/** A finding that a reviewer put outside the story's scope, as a task of its own. */
interface Deferral {
  /** A digest of its text and files, so that a later run which defers the same finding reuses the task. */
  key: string;
  finding: string;
  title: string;
  description: string;
}

export function listDeferrals(run: RunRecord): Deferral[] {
  return computeLedger(run).flatMap(({ id, status, severity, files, rationale, deferralReason }) => {
    if (status !== "out-of-scope") return [];
    const paragraphs = [
      rationale,
      `Where: ${files.join(", ") || "not given"}`,
      `Why it was deferred: ${deferralReason}`,
    ];
    return {
      key: digest([toOneLine(rationale).toLowerCase(), files.map((file) => file.replace(/:\d.*/, ""))]),
      finding: id,
      title: clip(toOneLine(rationale), 120) || `Deferred finding ${id}`,
      description: `A ${severity} finding, ${id}, that a reviewer put outside the story's scope.\n\n${fence(clip(printable(paragraphs.join("\n\n")), 8000))}`,
    };
  });
}
