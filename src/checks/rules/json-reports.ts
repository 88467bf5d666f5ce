import { z } from "zod";
import { tryParseJson } from "../../lib/mapping.js";
import type { ToolFinding } from "./result.js";
import { toSeverity } from "./text-reports.js";

// The JSON reports of scanners. Each schema both recognises its format and reads it.

const toFinding = (
  rule: string | null | undefined,
  file: string,
  line: number | null | undefined,
  message: string,
  level?: string,
): ToolFinding => ({
  rule: rule ?? "",
  file,
  line: line ?? null,
  message,
  severity: toSeverity(level),
});
const inPackage = (rule: string | number, name: string, title: string, level?: string) =>
  toFinding(String(rule), "", null, `${name}: ${title}`, level);

const sarifLocation = z.object({
  physicalLocation: z
    .object({
      artifactLocation: z.object({ uri: z.string() }),
      region: z.object({ startLine: z.int().optional() }).optional(),
    })
    .optional(),
});
const sarifResult = z.object({
  ruleId: z.string().optional(),
  level: z.string().optional(),
  message: z.object({ text: z.string().default("") }),
  locations: z.array(sarifLocation).default([]),
  suppressions: z.array(z.unknown()).nullish(),
});
const sarif = z.object({ runs: z.array(z.object({ results: z.array(sarifResult).nullish() })) }).transform(({ runs }) =>
  runs
    .flatMap(({ results }) => results ?? [])
    .filter(({ suppressions }) => !suppressions?.length)
    .map(({ ruleId, level, message, locations }) => {
      const location = locations[0]?.physicalLocation;
      const path = (location?.artifactLocation.uri ?? "").replace(/^file:\/\//, "").replaceAll("%20", " ");
      return toFinding(ruleId, path, location?.region?.startLine, message.text, level);
    }),
);

const eslintMessage = z.object({
  ruleId: z.string().nullish(),
  line: z.int().optional(),
  message: z.string(),
  severity: z.int(),
});
const eslint = z
  .array(z.object({ filePath: z.string(), messages: z.array(eslintMessage) }))
  .transform((files) =>
    files.flatMap(({ filePath, messages }) =>
      messages.map((m) => toFinding(m.ruleId, filePath, m.line, m.message, m.severity === 1 ? "warning" : "error")),
    ),
  );

const ruff = z
  .array(
    z.object({
      code: z.string().nullish(),
      filename: z.string(),
      location: z.object({ row: z.int() }),
      message: z.string(),
    }),
  )
  .transform((faults) =>
    faults.map(({ code, filename, location, message }) => toFinding(code, filename, location.row, message)),
  );

const bandit = z
  .object({
    results: z.array(
      z.object({
        test_id: z.string(),
        filename: z.string(),
        line_number: z.int(),
        issue_text: z.string(),
        issue_severity: z.string(),
      }),
    ),
  })
  .transform(({ results }) =>
    results.map((r) => toFinding(r.test_id, r.filename, r.line_number, r.issue_text, r.issue_severity)),
  );

// A `via` that is a string only names another vulnerable package, which has its own entry.
const npmAdvisory = z.object({ source: z.number(), name: z.string(), title: z.string(), severity: z.string() });
const npmAudit = z
  .object({
    auditReportVersion: z.int(),
    vulnerabilities: z.record(z.string(), z.object({ via: z.array(z.union([z.string(), npmAdvisory])) })),
  })
  .transform(({ vulnerabilities }) =>
    Object.values(vulnerabilities).flatMap(({ via }) =>
      via.flatMap((v) => (typeof v === "string" ? [] : inPackage(v.source, v.name, v.title, v.severity))),
    ),
  );

const pnpmAudit = z
  .object({
    advisories: z.record(z.string(), z.object({ module_name: z.string(), title: z.string(), severity: z.string() })),
  })
  .transform(({ advisories }) =>
    Object.entries(advisories).map(([id, a]) => inPackage(id, a.module_name, a.title, a.severity)),
  );

const pipAudit = z
  .object({
    dependencies: z.array(
      z.object({
        name: z.string(),
        vulns: z.array(z.object({ id: z.string(), fix_versions: z.array(z.string()) })).default([]),
      }),
    ),
  })
  .transform(({ dependencies }) =>
    dependencies.flatMap(({ name, vulns }) =>
      vulns.map(({ id, fix_versions }) =>
        inPackage(id, name, `fixed in ${fix_versions.join(", ") || "no release yet"}`),
      ),
    ),
  );

const cargoAudit = z
  .object({
    vulnerabilities: z.object({
      list: z.array(z.object({ advisory: z.object({ id: z.string(), package: z.string(), title: z.string() }) })),
    }),
  })
  .transform(({ vulnerabilities }) =>
    vulnerabilities.list.map(({ advisory }) => inPackage(advisory.id, advisory.package, advisory.title)),
  );

const REPORT = z.union([sarif, eslint, ruff, bandit, npmAudit, pnpmAudit, pipAudit, cargoAudit]);

const MAX_STARTS = 20;

/** The findings of a JSON report somewhere in a command's output, which a script's banner and logs may surround. */
export function readJsonReport(output: string): ToolFinding[] | undefined {
  const starts = [...output.matchAll(/^(?:\{|\[\s*\{)/gm)].slice(0, MAX_STARTS);
  for (const { index } of starts) {
    const rest = output.slice(index);
    // The report is either on one line, or ends at the first closing bracket that is not indented.
    for (const end of [`${rest}\n`.indexOf("\n"), rest.search(/^[\]}]/m) + 1]) {
      const { data } = REPORT.safeParse(tryParseJson(rest.slice(0, end)));
      if (data) return data;
    }
  }
  return undefined;
}
