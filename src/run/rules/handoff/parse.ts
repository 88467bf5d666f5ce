import { z } from "zod";
import { reproductionRunSchema, reproductionSchema } from "../../../checks/rules/evidence/schema.js";
import { SEVERITIES } from "../../../engines/rules/agents.js";
import { clip } from "../../../lib/text.js";
import { type Entry, readEntries, type SectionName, splitSections } from "./sections.js";

export const MAX_HANDOFF_BYTES = 1024 * 1024;

export const UNRESOLVED = ["open", "disputed", "needs-decision", "needs-clarification"] as const;
const FINDING_STATUSES = [...UNRESOLVED, "fixed", "accepted", "out-of-scope", "superseded", "merged"] as const;
export type FindingStatus = (typeof FINDING_STATUSES)[number];

const DECISION_VERDICTS = ["contest", "concede"] as const;
const CRITERION_VERDICTS = ["met", "deferred", "unmet"] as const;

export const handoffSchema = z.object({
  status: z.enum(["LGTM", "FINDINGS"]).nullable(),
  summary: z.string(),
  /** The coder's text for the PR, about the whole branch. */
  description: z.string().optional(),
  caveats: z.string().optional(),
  /** The coder's subject for this round's commit. */
  commit: z.string().optional(),
  findings: z.array(
    z.object({
      /** Empty for a new finding: ids come from the orchestrator. */
      id: z.string(),
      severity: z.enum(SEVERITIES).nullable(),
      status: z.enum(FINDING_STATUSES).nullable(),
      files: z.array(z.string()),
      rationale: z.string(),
      coderResponse: z.string(),
      deferralReason: z.string(),
      decisionQuestion: z.string(),
      decisionOptions: z.string(),
      decisionVerdict: z.enum(DECISION_VERDICTS).nullable(),
      decisionContest: z.string(),
      /** The orchestrator adds the result when it has run it. */
      reproduction: reproductionSchema.extend(reproductionRunSchema.partial().shape).optional(),
    }),
  ),
  criteria: z.array(
    z.object({
      id: z.string(),
      evidence: z.string(),
      test: z.string(),
      verdict: z.enum(CRITERION_VERDICTS).nullable(),
      deferredTo: z.string(),
    }),
  ),
});
export type Handoff = z.infer<typeof handoffSchema>;
export type FindingEntry = Handoff["findings"][number];
export type CriterionEntry = Handoff["criteria"][number];

/** Maps each accepted spelling of a key to the key's name. */
function mapSpellings(names: string[], aliases: Record<string, string>): Map<string, string> {
  return new Map([...names.map((name) => [name, name] as const), ...Object.entries(aliases)]);
}

const FINDING_KEYS = mapSpellings(
  [
    "id",
    "severity",
    "status",
    "files",
    "rationale",
    "coder_response",
    "deferral_reason",
    "decision_question",
    "decision_options",
    "decision_verdict",
    "decision_contest",
    "reproduce",
    "test_file",
    "test_code",
  ],
  {
    finding_id: "id",
    file: "files",
    response: "coder_response",
    repro: "reproduce",
    reproduction: "reproduce",
    command: "reproduce",
  },
);
const CRITERION_KEYS = mapSpellings(["id", "criterion", "evidence", "test", "verdict", "deferred_to"], {
  tests: "test",
});

const FIELD_LIMIT = 4000;
const MAX_REPRODUCTION = 20_000;

/** Reads a handoff. It never throws: whatever cannot be read is listed in `problems`, as messages for the agent. */
export function parseHandoff(text: string): { handoff: Handoff; problems: string[] } {
  const problems: string[] = [];
  const sections = splitSections(text);
  const findSections = (name: SectionName) =>
    sections.filter((section) => section.name === name).map(({ lines }) => lines);

  function readChoice<T extends string>(entry: Entry, key: string, allowed: readonly T[], owner: string): T | null {
    const written = (entry[key] ?? "")
      .replace(/[*`"']/g, "")
      .trim()
      .toLowerCase();
    if (!written) return null;
    const dashed = written.replace(/[ _]/g, "-");
    // A remark may follow the word, but "met | unmet" copied from the template is no answer.
    const found = allowed.find(
      (value) => dashed.startsWith(value) && /^(?:$|[.,;:\n]| [(—–-])/.test(written.slice(value.length)),
    );
    if (!found) problems.push(`${owner} has ${key} "${clip(written, 40)}". Use one of: ${allowed.join(", ")}.`);
    return found ?? null;
  }

  const findings = findSections("findings")
    .flatMap((lines) => readEntries(lines, FINDING_KEYS, ["reproduce", "test_code"]))
    .map(
      (entry, index): FindingEntry => ({
        id: parseFindingId(entry.id ?? ""),
        severity: readChoice(entry, "severity", SEVERITIES, `Finding ${index + 1}`),
        status: readChoice(entry, "status", FINDING_STATUSES, `Finding ${index + 1}`),
        files: parseFileList(entry.files ?? ""),
        rationale: clipField(entry.rationale),
        coderResponse: clipField(entry.coder_response),
        deferralReason: clipField(entry.deferral_reason),
        decisionQuestion: clipField(entry.decision_question),
        decisionOptions: clipField(entry.decision_options),
        decisionVerdict: readChoice(entry, "decision_verdict", DECISION_VERDICTS, `Finding ${index + 1}`),
        decisionContest: clipField(entry.decision_contest),
        ...readReproduction(entry),
      }),
    );
  const criteria = findSections("criteria")
    .flatMap((lines) => readEntries(lines, CRITERION_KEYS))
    .map(
      (entry, index): CriterionEntry => ({
        id: clip(entry.id ?? "", 80).replace(/^\W*(?:ac)?\W*0*(\d+)\b[\s\S]*/i, "AC-$1"),
        evidence: clipField(entry.evidence),
        test: clipField(entry.test),
        verdict: readChoice(entry, "verdict", CRITERION_VERDICTS, `Criteria map entry ${index + 1}`),
        deferredTo: clipField(entry.deferred_to),
      }),
    );

  const status = readStatus(findSections("status"), problems);
  const readText = (name: SectionName) => clip(findSections(name).flat().join("\n").trim(), 2 * FIELD_LIMIT);
  const handoff: Handoff = { status, summary: readText("summary"), findings, criteria };
  for (const name of ["description", "caveats", "commit"] as const) if (readText(name)) handoff[name] = readText(name);
  return { handoff, problems };
}

function readReproduction({
  reproduce = "",
  test_file = "",
  test_code = "",
}: Entry): Pick<FindingEntry, "reproduction"> {
  const command = /^(?:none|n\/a)\b|^<.*>$/i.test(reproduce) ? "" : clip(reproduce, MAX_REPRODUCTION);
  if (!command && !test_code) return {};
  return { reproduction: { command, testFile: clipField(test_file), testCode: clip(test_code, MAX_REPRODUCTION) } };
}

function readStatus(sections: string[][], problems: string[]): Handoff["status"] {
  const stated = new Set(
    sections.flatMap((lines) => {
      const first = (lines.find((line) => line.trim()) ?? "").toUpperCase();
      if (/LGTM\W*(?:\||\/|OR)\W*FINDINGS/.test(first.slice(0, 80))) return [];
      return /^[^A-Z]*(LGTM|FINDINGS)(?![A-Z])/.exec(first)?.[1] ?? [];
    }),
  );
  if (stated.size === 1) return stated.has("LGTM") ? "LGTM" : "FINDINGS";
  problems.push('The handoff needs exactly one status line: "## Status: LGTM" or "## Status: FINDINGS".');
  return null;
}

function clipField(value: string | undefined): string {
  return clip(value ?? "", FIELD_LIMIT);
}

function parseFindingId(written: string): string {
  const id = clip(written, 120)
    .replace(/[*`"']/g, "")
    .trim()
    .toLowerCase();
  if (/^(?:[(<]?(?:new|none|null|n\/a|tbd|blank|empty)\b.*|[~-]|#.*)$/.test(id)) return "";
  return id.replace(
    /(^|\/)f-?(\d+)$/,
    (_, owner: string, digits: string) => `${owner}f-${String(Number(digits)).padStart(3, "0")}`,
  );
}

function parseFileList(written: string): string[] {
  return clipField(written)
    .replace(/^\[([\s\S]*)\]$/, "$1")
    .split(/[,\n]/)
    .map((item) =>
      item
        .trim()
        .replace(/^[-*] +/, "")
        .replace(/^["'`]|["'`]$/g, ""),
    )
    .filter(Boolean);
}
