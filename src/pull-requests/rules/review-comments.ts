import type { Comment } from "../../forges/rules/discussion.js";
import { digest } from "../../lib/digest.js";
import { clip, plural, toOneLine } from "../../lib/text.js";
import { buildEvidence } from "../../run/rules/evidence.js";
import { getHead, type RunRecord } from "../../run/rules/record.js";
import { buildMarker, readMarkerField } from "./comment-threads.js";
import { renderEvidence } from "./evidence-table.js";
import { quoteBlock } from "./inert.js";
import {
  isWorthShowing,
  type ReportedFinding,
  reportAllFindings,
  reportChecks,
  reportReviewers,
} from "./review-report.js";

/** Any further findings appear only in the summary. */
const MAX_INLINE = 50;

type CommentEdit = { edit: Comment; body: string } | { path: string; line: number; body: string };

/**
 * The edits and new comments that bring a PR's inline comments up to date with this review. Finding ids change between
 * reviews, so an earlier comment is matched by its reviewer and file, and then by its text or else its line.
 */
export function planInlineEdits(run: RunRecord, own: readonly Comment[]): CommentEdit[] {
  const unmatched = new Set(own.filter((comment) => readMarkerField(comment, "finding") !== undefined));
  const findings = reportAllFindings(run)
    .filter(({ path, line }) => path && line)
    .sort((a, b) => Number(b.blocking) - Number(a.blocking))
    .slice(0, MAX_INLINE);
  const earlier = new Map<ReportedFinding, Comment>();
  for (const field of ["words", "line"] as const) {
    for (const finding of findings.filter((each) => !earlier.has(each))) {
      const marks = computeMarks(finding);
      const match = [...unmatched].find((comment) =>
        ["finding" as const, field].every((key) => readMarkerField(comment, key) === marks[key]),
      );
      if (match && unmatched.delete(match)) earlier.set(finding, match);
    }
  }
  const current = findings.map((finding): CommentEdit => {
    const edit = earlier.get(finding);
    const body = renderFinding(finding);
    return edit ? { edit, body } : { path: finding.path ?? "", line: finding.line ?? 1, body };
  });
  const gone = [...unmatched].flatMap((edit) =>
    edit.body.includes(GONE) ? [] : { edit, body: renderGoneFinding(run, edit) },
  );
  return [...current, ...gone].filter((each) => !("edit" in each) || each.edit.body.trim() !== each.body);
}

function computeMarks({ finding_id, path, line, rationale }: ReportedFinding) {
  return { finding: digest([finding_id.replace(/-\d+$/, ""), path]), words: digest([rationale]), line: String(line) };
}

function renderFinding(finding: ReportedFinding): string {
  const owner = finding.finding_id.replace(/(?:\/f)?-\d+$/, "");
  const heading = `**${finding.severity}**${finding.blocking ? ", blocking" : ""} (${owner})`;
  return [buildMarker(computeMarks(finding)), heading, quoteBlock(finding.rationale, 5000)].join("\n\n");
}

const GONE = "**No longer reported**, as of";

function renderGoneFinding(run: RunRecord, { body }: Comment): string {
  return body.trim().replace(/\n/, `\n\n${GONE} ${getHead(run)}. It was:\n`);
}

export const isSummary = (comment: Comment): boolean => readMarkerField(comment, "review") !== undefined;

export function renderSummary(run: RunRecord, blocking: boolean): string {
  const findings = reportAllFindings(run);
  const lines = findings.map(
    ({ finding_id, severity, blocking, files, rationale }) =>
      `${finding_id} [${severity}${blocking ? ", blocking" : ""}] ${files.join(", ")}\n    ${clip(toOneLine(rationale), 600)}`,
  );
  const rows = [
    ...reportReviewers(run).map(({ name, status }) => `| ${name} | reviewer | ${status} |`),
    ...reportChecks(run)
      .filter(isWorthShowing)
      .map(
        ({ name, required, result }) => `| ${name} | ${required ? "required" : "informational"} check | ${result} |`,
      ),
  ];
  return [
    buildMarker({ review: "summary" }),
    `**story-develop review: ${blocking ? "blocking" : "nothing blocks"}** at ${getHead(run)}, with ${plural(findings.length, "finding")}.`,
    ["| | | Result |", "|---|---|---|", ...rows].join("\n"),
    ...(lines.length > 0 ? [quoteBlock(lines.join("\n"), 40_000)] : []),
    "### Evidence",
    renderEvidence(buildEvidence(run), 14_000),
  ].join("\n\n");
}
