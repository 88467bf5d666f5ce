import type { Evidence } from "../../run/rules/evidence.js";
import { EVIDENCE_COLUMNS, listEvidenceLines, toEvidenceRow } from "../../run/rules/evidence-text.js";
import { escapeCode, escapeInline, joinWithin } from "./inert.js";

const MAX_DETAILS = 8;
const TEST_COLUMN = EVIDENCE_COLUMNS.indexOf("Test");

/** The evidence as Markdown, in about `limit` characters. */
export function renderEvidence(evidence: Evidence, limit: number): string {
  const toRow = (cells: readonly string[]) => `| ${cells.join(" | ")} |`;
  const escapeCell = (cell: string, column: number) =>
    cell
      .split("\n")
      .map((line) => (column === TEST_COLUMN && line !== "–" ? escapeCode(line, 160) : escapeInline(line, 300)))
      .join("<br>")
      // A table is cut into cells before its code spans are read.
      .replace(/\\?\|/g, "｜");
  const rows = evidence.criteria.map((criterion) => toRow(toEvidenceRow(criterion).map(escapeCell)));
  const lines = listEvidenceLines(evidence).map(({ label, text, details }) => {
    const listed = details
      .slice(0, MAX_DETAILS)
      .map(({ remark, code }) => `  - ${remark ? `${remark}: ` : ""}${escapeCode(code, 400)}`);
    const more = details.length > MAX_DETAILS ? [`  - and ${details.length - MAX_DETAILS} more`] : [];
    return [`- **${label}:** ${escapeInline(text, 700)}`, ...listed, ...more].join("\n");
  });
  const table = [toRow(EVIDENCE_COLUMNS), toRow(EVIDENCE_COLUMNS.map(() => "---")), joinWithin(rows, limit / 2)];
  return [table.join("\n"), joinWithin(lines, limit / 2)].filter(Boolean).join("\n\n");
}
