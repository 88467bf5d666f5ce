import { digest } from "../../lib/digest.js";
import type { ReportedCheck, ReportedFinding, ReportedReviewer } from "./review-report.js";

/** A review as SARIF 2.1.0. Each reviewer and each check is a rule. */
export function toSarif(
  { reviewers, gate, complete }: { reviewers: ReportedReviewer[]; gate: ReportedCheck[]; complete: boolean },
  version: string,
): object {
  const owners = [
    ...reviewers.map(({ name, findings }) => ({ id: name, text: `Findings of the ${name} reviewer`, findings })),
    ...gate.map((check) => ({
      id: `gate/${check.name}`,
      text: `The ${check.name} check`,
      findings: listCheckFindings(check),
    })),
  ];
  const results = owners.flatMap(({ id, findings }, ruleIndex) =>
    findings.map(({ blocking, severity, path, line, rationale }) => ({
      ruleId: id,
      ruleIndex,
      level: chooseLevel(blocking, severity),
      // In a SARIF message, brackets make a link and braces a placeholder.
      message: { text: rationale.replace(/[\\[\]]/g, "\\$&").replace(/[{}]/g, "$&$&") || "No reason was given." },
      // GitHub refuses a result that has no location.
      locations: [
        {
          physicalLocation: {
            artifactLocation: { uri: (path ?? ".").split("/").map(encodeURIComponent).join("/") },
            ...(line && { region: { startLine: line } }),
          },
        },
      ],
      partialFingerprints: { "storyDevelop/v1": digest([id, path, rationale]) },
      properties: { severity },
    })),
  );
  const rules = owners.map(({ id, text }) => ({ id, shortDescription: { text } }));
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { name: "story-develop", version, rules } },
        invocations: [{ executionSuccessful: complete }],
        results,
      },
    ],
  };
}

function chooseLevel(blocking: boolean, severity: ReportedFinding["severity"]): string {
  if (blocking) return "error";
  return severity === "minor" ? "note" : "warning";
}

/** A check's findings. A blocking check that has none is reported as one finding without a location. */
function listCheckFindings({ name, blocking, result, findings }: ReportedCheck): ReportedFinding[] {
  if (!blocking || findings.length > 0) return findings;
  const rationale = `The ${name} check: ${result}.`;
  return [{ finding_id: `gate/${name}`, severity: "major", blocking, files: [], path: null, line: null, rationale }];
}
