import { z } from "zod";
import { SEVERITIES } from "../../engines/rules/agents.js";
import { digest } from "../../lib/digest.js";
import { plural } from "../../lib/text.js";
import { CHECK_OUTCOMES, type CheckOutcome } from "./checks.js";
import { evidenceSchema } from "./evidence/schema.js";
import type { TestResult } from "./tests/test-result.js";

const toolFindingSchema = z.object({
  rule: z.string(),
  /** Empty for a finding about a package. */
  file: z.string(),
  line: z.int().nullable(),
  message: z.string(),
  severity: z.enum(SEVERITIES),
  /** It is shown, and does not block. */
  isAdvice: z.boolean().optional(),
  /** No reviewer can accept it, although its check is one whose findings they can. */
  isFinal: z.boolean().optional(),
});
export type ToolFinding = z.infer<typeof toolFindingSchema>;

export const checkResultSchema = z.object({
  outcome: z.enum(CHECK_OUTCOMES),
  exitCode: z.int().nullable().default(null),
  seconds: z.number().default(0),
  tail: z.string().default(""),
  /** A built-in check's conclusion. Unlike `tail`, it is written by story-develop and not by the project's tools. */
  note: z.string().default(""),
  findings: z.array(toolFindingSchema.extend({ key: z.string(), preexisting: z.boolean() })).default([]),
  /** Whether the check fails on the base commit too. */
  failsOnBase: z.boolean().default(false),
  /** How often it was rerun after failing. */
  reruns: z.int().default(0),
  /** A digest of the failure, which shows whether it is the same from round to round. */
  signature: z.string().default(""),
  /** The jobs that hold its output. */
  jobs: z.array(z.string()).default([]),
  /** For `proof`: the test files that were run against the base's source. */
  tests: z.array(z.string()).default([]),
  /** For `test`, where its runner reports each test. Each list is cut at `MAX_LISTED_TESTS`. */
  testResults: z
    .object({
      passed: z.int(),
      /** Tests that failed on every try. These block. */
      failing: z.array(z.string()),
      /** Tests that passed on the base and are still in the source, but did not run. */
      unreached: z.array(z.string()),
      /** Tests that fail on the base too. */
      excused: z.array(z.string()),
      /** Tests that failed, and passed when they were run again. */
      flaky: z.array(z.string()),
    })
    .optional(),
  /** What one of the evidence checks has measured. */
  evidence: evidenceSchema.optional(),
  /** The hosts that the allowlist refused. */
  blocked: z.array(z.string()).optional(),
  /** The earlier round whose result was reused, because the files were the same. */
  reusedFrom: z.int().nullable().default(null),
});
export type CheckResult = z.infer<typeof checkResultSchema>;

/** One command's run, read from its output. */
export interface CommandRun {
  outcome: CheckOutcome;
  exitCode: number | null;
  findings: ToolFinding[];
  /** Findings may be missing: output was dropped, the tool gave up, or its failure kept other tools from running. */
  incomplete: boolean;
  /** Undefined if its runner reports no results for single tests. */
  tests?: TestResult[] | undefined;
  /** The ids of the tests that failed in one try and passed in another. */
  flaky?: string[];
}

export const MAX_LISTED_TESTS = 500;

const MAX_FINDINGS = { fresh: 100, preexisting: 20 };

type KeyedFinding = CheckResult["findings"][number];

/**
 * Gives each finding a key that identifies it from one commit to the next. The key leaves out line numbers, which
 * other edits move, and ends in a count that tells identical findings apart.
 */
export function toNewFindings(findings: readonly ToolFinding[]): KeyedFinding[] {
  const seen = new Map<string, number>();
  return findings.map((finding) => {
    const identity = digest([finding.rule, finding.file, finding.message.replace(/\bline \d+|:\d+:\d+/g, "")]);
    const count = (seen.get(identity) ?? 0) + 1;
    seen.set(identity, count);
    return { ...finding, key: `${identity}-${count}`, preexisting: false };
  });
}

const WORST_FIRST: CheckOutcome[] = ["absent", "errored", "timed_out", "failed", "preexisting"];

export function pickWorstOutcome(outcomes: readonly CheckOutcome[]): CheckOutcome {
  return WORST_FIRST.find((worst) => outcomes.includes(worst)) ?? "passed";
}

/**
 * Computes a check's outcome from its commands' runs here and, if known, on the base commit. A failure is excused only
 * if it has findings, the base has all of them, and the exit code is the same.
 */
export function compareWithBase(
  runs: readonly CommandRun[],
  base: readonly CommandRun[] = [],
): Pick<CheckResult, "outcome" | "exitCode" | "findings" | "failsOnBase"> {
  const known = new Set(toNewFindings(base.flatMap((run) => run.findings)).map(({ key }) => key));
  const findings = toNewFindings(runs.flatMap((run) => run.findings)).map((finding) => ({
    ...finding,
    preexisting: known.has(finding.key),
  }));
  let next = 0;
  const outcomes = runs.map((run, index): CheckOutcome => {
    const own = findings.slice(next, next + run.findings.length);
    next += own.length;
    const explained = own.length > 0 && !run.incomplete && base[index]?.exitCode === run.exitCode;
    return run.outcome === "failed" && explained && own.every(({ preexisting }) => preexisting)
      ? "preexisting"
      : run.outcome;
  });
  const outcome = pickWorstOutcome(outcomes);
  const fresh = findings.filter(({ preexisting }) => !preexisting);
  const failed = outcomes.flatMap((each, index) => (each === "failed" ? index : []));
  return {
    outcome,
    exitCode: runs[outcomes.indexOf(outcome)]?.exitCode ?? null,
    findings: [
      ...fresh.slice(0, MAX_FINDINGS.fresh),
      ...findings.filter(({ preexisting }) => preexisting).slice(0, MAX_FINDINGS.preexisting),
    ],
    failsOnBase:
      outcome === "failed" && fresh.length === 0 && failed.every((index) => base[index]?.outcome === "failed"),
  };
}

/** A digest of the failure lines in a check's output, ignoring timings, addresses and other details that vary. */
export function digestFailure(output: string): string {
  const lines = output.split("\n").map((line) =>
    line
      .slice(0, 300)
      .replace(
        /duration\w*:? *[\d.]+|\b[\d.]+ ?(?:[mµn]?s|sec\w*)\b|\b0x[\da-f]+|\b[\da-f-]{12,}|\/tmp\/\S+|\d\d:\d\d:[\d.]+|:\d+(?::\d+)?\b/gi,
        "",
      )
      .trim(),
  );
  const failing = lines.filter((line) => /fail|not ok|error|expected|actual|assert|panic|[✗✖×]/i.test(line));
  return digest([...new Set(failing.length > 0 ? failing : lines)].sort());
}

export const OUTCOME_WORDS: Record<CheckOutcome, string> = {
  passed: "passed",
  preexisting: "passed, with only findings that the base commit already has",
  failed: "failed",
  absent: "could not run (command not found)",
  errored: "errored",
  timed_out: "timed out",
  n_a: "does not apply",
  not_measured: "not measured",
};

/** Describes a result in one phrase, for the terminal, the prompts and the PR. It quotes none of the output. */
export function describeResult(result: CheckResult): string {
  const { outcome, note, failsOnBase, reruns, reusedFrom, testResults } = result;
  const words = OUTCOME_WORDS[testResults && outcome === "preexisting" ? "passed" : outcome];
  const counts = testResults ? describeTestCounts(testResults) : [];
  return [
    note ? `${words}: ${note}` : words,
    ...counts,
    ...(failsOnBase ? ["pre-existing: it fails on the base commit too"] : []),
    ...(reruns > 0 && counts.length === 0
      ? [outcome === "passed" ? `flaky: retried ${plural(reruns, "time")}` : `retried ${plural(reruns, "time")}`]
      : []),
    ...(reusedFrom === null ? [] : [`reused from round ${reusedFrom}, which had the same files`]),
  ].join("; ");
}

type TestLists = Omit<NonNullable<CheckResult["testResults"]>, "passed">;

const TEST_LISTS: Record<keyof TestLists, string> = {
  failing: "failing",
  unreached: "not reached, so not passed",
  excused: "already failing on the base, and excused",
  flaky: "flaky: failed, then passed on a rerun",
};

/** The lists of tests that are not empty, each with its label. */
export function listTests(lists: TestLists | undefined): { meaning: string; tests: string[] }[] {
  return Object.entries(TEST_LISTS)
    .map(([key, meaning]) => ({ meaning, tests: lists?.[key as keyof TestLists] ?? [] }))
    .filter(({ tests }) => tests.length > 0);
}

function describeTestCounts(lists: TestLists): string[] {
  return listTests(lists).map(
    ({ meaning, tests }) =>
      `${tests.length < MAX_LISTED_TESTS ? "" : "at least "}${plural(tests.length, "test")} ${meaning}`,
  );
}
