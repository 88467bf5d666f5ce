import type { Survivor } from "../../checks/rules/evidence/schema.js";
import { toOneLine } from "../../lib/text.js";
import type { Evidence } from "./evidence.js";

// The evidence in words. The PR, the page and the terminal each lay these out in their own way.

export const EVIDENCE_COLUMNS = ["Criterion", "Test", "On the base", "Here", "Mutants killed", "Verdict"] as const;

/** One row of the evidence table, as plain text. A cell with several tests has a line for each. */
export function toEvidenceRow({
  id,
  text,
  tests,
  mutants,
  verdict,
  reason,
  accepted,
}: Evidence["criteria"][number]): string[] {
  const listEach = (describe: (test: (typeof tests)[number]) => string | null) =>
    tests.map((test) => describe(test) ?? "–").join("\n") || "–";
  return [
    `${id}: ${toOneLine(text)}`,
    listEach(({ name }) => name),
    listEach(({ on_base }) => on_base),
    listEach(({ here }) => here),
    mutants ? `${mutants.killed} of ${mutants.tried}` : "–",
    verdict === "met" ? verdict : toOneLine(`${verdict}: ${reason}${accepted ? `. ${accepted}` : ""}`),
  ];
}

/** One measure in a sentence, with the places that it is about. Each detail is code, or has code in it. */
export interface EvidenceLine {
  label: string;
  text: string;
  details: { code: string; remark?: string }[];
}

export function describeSurvivor({ file, line, from, to }: Survivor): string {
  return `${file}:${line}: ${from} → ${to}`;
}

const NOT_ACCEPTED = "No reviewer has accepted it.";

/** What goes under the table. */
export function listEvidenceLines(evidence: Evidence): EvidenceLine[] {
  const { changed_lines: coverage, mutants, changed_expectations: expectations, suppressions } = evidence;
  const lines: EvidenceLine[] = [];
  if (coverage) {
    lines.push({
      label: "Changed lines",
      text: `the tests run ${coverage.covered} of ${coverage.total}.${coverage.uncovered.length > 0 ? " Not run:" : ""}`,
      details: coverage.uncovered.map(({ file, line, code }) => ({ code: `${file}:${line}: ${code}` })),
    });
  }
  if (mutants) {
    lines.push({
      label: "Mutants",
      text: `the tests kill ${mutants.killed} of ${mutants.tried}.${mutants.survivors.length > 0 ? " No test notices:" : ""}`,
      details: mutants.survivors.map((survivor) => ({ code: describeSurvivor(survivor) })),
    });
  }
  for (const { file, test, old, new: now, accepted } of expectations) {
    lines.push({
      label: "Changed expectation",
      text: `the base's version of "${test}" in ${file} no longer passes. ${accepted ?? NOT_ACCEPTED}`,
      details: [
        { remark: "was", code: old || "(nothing)" },
        { remark: "now", code: now || "(nothing)" },
      ],
    });
  }
  for (const { file, line, message, accepted } of suppressions)
    lines.push({
      label: "Suppression",
      text: `${file}:${line}. ${accepted ?? NOT_ACCEPTED}`,
      details: [{ code: message.replace(/^.*?: /, "") }],
    });
  for (const reason of new Set(evidence.not_measured.map((each) => each.reason))) {
    const what = evidence.not_measured.flatMap((each) => (each.reason === reason ? each.what : []));
    lines.push({ label: "Not measured", text: `${what.join("; ")} (${reason}).`, details: [] });
  }
  return lines;
}
