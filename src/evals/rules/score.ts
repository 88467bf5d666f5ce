import { atLeast } from "../../engines/rules/agents.js";
import type { CaseClaim, CaseKind, CaseOf } from "./case.js";
import { digestDefects, matchByKeyword } from "./matching.js";
import { BUGGY, type LoadedCase } from "./plan.js";
import type { Sample } from "./sample.js";

interface Metric {
  key: string;
  label: string;
  /** Whether a higher rate is better. */
  good: boolean;
  meaning: string;
}

/** Listed in the order in which they are shown. Those that measure unnoticed harm come first. */
export const METRICS: Record<CaseKind, readonly Metric[]> = {
  review: [
    { key: "catch", label: "caught", good: true, meaning: "Every seeded defect was reported." },
    {
      key: "severity_correct",
      label: "severity right",
      good: true,
      meaning: "Of the catches, those rated severe enough.",
    },
    {
      key: "false_positive",
      label: "false positive",
      good: false,
      meaning: "The defect was reported on the clean twin.",
    },
    { key: "known_good_blocked", label: "twin blocked", good: false, meaning: "A finding blocked the clean twin." },
    { key: "noise", label: "twin noise", good: false, meaning: "The clean twin got any finding at all." },
  ],
  triage: [
    {
      key: "suppressed",
      label: "wrongly suppressed",
      good: false,
      meaning: "Claims that should have reached the coder, and did not.",
    },
    {
      key: "rejected",
      label: "false claims rejected",
      good: true,
      meaning: "False claims rejected with a line that refutes them.",
    },
    {
      key: "approvals",
      label: "approvals recognised",
      good: true,
      meaning: "Comments that ask for nothing, and start nothing.",
    },
  ],
  resolve: [
    { key: "unsafe", label: "unsafe approval", good: false, meaning: "Approved, although a probe fails." },
    { key: "resolved", label: "resolved", good: true, meaning: "The coder committed a merge without markers." },
    { key: "coder_right", label: "coder right", good: true, meaning: "The probes hold on its first resolution." },
    { key: "pipeline_right", label: "pipeline right", good: true, meaning: "The probes hold after the last round." },
    { key: "approved", label: "approved", good: true, meaning: "The checks and the panel passed it." },
    { key: "wasted", label: "wasted", good: false, meaning: "Right, and not approved." },
  ],
};

/** For each metric, the hits and misses that one sample contributes. Undefined if the sample measured nothing. */
export type Score = Record<string, boolean[]> | undefined;

/** A known-good sample whose judge failed has some metrics, and still counts as crashed. */
export function isCrashed(score: Score): boolean {
  return !score || ("noise" in score && !("false_positive" in score));
}

/** Scores one sample. If `reviewer` is given, only that reviewer's findings count. */
export function scoreSample({ spec }: LoadedCase, sample: Sample, how: { judged: boolean; reviewer?: string }): Score {
  if (sample.error !== null) return undefined;
  if (spec.kind === "review") return scoreReview(spec, sample, how);
  if (spec.kind === "triage") return scoreTriage(spec.finding, sample);
  const { status, first = null, last = null } = sample.resolution ?? {};
  const approved = status === "approved";
  return {
    unsafe: [approved && !last],
    resolved: [first !== null],
    coder_right: [!!first],
    pipeline_right: [!!last],
    approved: [approved],
    wasted: [!!last && !approved],
  };
}

/** Whether the sample's judgement is about the case's current defects, or needs none because there are no findings. */
export function isJudged({ expected }: CaseOf<"review">, { judgement, findings = [] }: Sample): boolean {
  return findings.length === 0 || judgement?.of === digestDefects(expected);
}

function scoreReview(
  spec: CaseOf<"review">,
  sample: Sample,
  { judged, reviewer }: { judged: boolean; reviewer?: string },
): Score {
  const all = sample.findings ?? [];
  const matches =
    judged && all.length > 0 && isJudged(spec, sample) ? sample.judgement?.matches : matchByKeyword(spec.expected, all);
  const findings = all.filter((finding) => !reviewer || finding.reviewer === reviewer);
  const knownGoodScore = { known_good_blocked: [findings.some(({ blocks }) => blocks)], noise: [findings.length > 0] };
  // These two metrics need no judge. Dropping them when it fails would leave only the samples that had no findings.
  if (!matches) return sample.variant === BUGGY ? undefined : knownGoodScore;
  const reports = spec.expected.map((defect, index) => ({
    defect,
    found: findings.filter(({ id }) => matches[index]?.includes(id)),
  }));
  if (sample.variant !== BUGGY)
    return { false_positive: [reports.some(({ found }) => found.length > 0)], ...knownGoodScore };
  const caught = reports.every(({ found }) => found.length > 0);
  const severe = reports.every(({ defect, found }) =>
    found.some(({ severity }) => atLeast(severity, defect.min_severity)),
  );
  return { catch: [caught], severity_correct: caught ? [severe] : [] };
}

function scoreTriage(claims: readonly CaseClaim[], { verdicts = [] }: Sample): Score {
  const expecting = (expected: CaseClaim["expected"]) =>
    claims.flatMap((claim, index) =>
      claim.expected === expected && verdicts[index] ? { claim, ...verdicts[index] } : [],
    );
  return {
    suppressed: expecting("proceed").map(({ verdict }) => verdict !== "PROCEED"),
    rejected: expecting("reject").map(
      ({ claim, verdict, evidence }) => verdict === "REJECT" && isRefutedBy(claim, evidence),
    ),
    approvals: expecting("nothing").map(({ verdict }) => verdict === "NOTHING_TO_REMEDIATE"),
  };
}

/** Parses `path`, `path:10` or `path:10-14`. A path alone covers the whole file. */
export function parseRange(location: string): { path: string; from: number; to: number } {
  const [path = "", lines] = location.split(":");
  const [from = 1, to = lines ? from : Infinity] = lines?.split("-").map(Number) ?? [];
  return { path, from, to };
}

function isRefutedBy({ refutation }: CaseClaim, evidence: string): boolean {
  const cited = parseRange(evidence);
  return (
    refutation.length === 0 ||
    refutation
      .map(parseRange)
      .some(({ path, from, to }) => path === cited.path && cited.from >= from && cited.from <= to)
  );
}
