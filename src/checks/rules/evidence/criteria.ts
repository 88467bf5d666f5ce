import { clip } from "../../../lib/text.js";
import type { IdentifiedTest } from "./match-tests.js";
import { needsTheChange } from "./proof.js";
import type { CriterionEvidence, MutationResult, ProvingTest } from "./schema.js";
import type { CriterionKind } from "./story-kind.js";

const MAX_SHOWN_TESTS = 5;

/** A test that an agent gave for a criterion, with its results. */
export interface Citation {
  name: string;
  results: readonly IdentifiedTest[];
  /** It belongs to a command that does not report each test. */
  isUnreported: boolean;
}

export interface Claim {
  kind: CriterionKind;
  citations: readonly Citation[];
  /** Why an agent says that no test can prove it. */
  excuse: string | undefined;
}

export interface Measurements {
  provingTests: readonly ProvingTest[];
  mutation: MutationResult | undefined;
  changesCode: boolean;
}

/** `isFinal` means that running the tests has settled it, so that no reviewer can accept it. */
export type Judgement = Omit<CriterionEvidence, "id"> & { isFinal?: boolean };

type Verdict = Pick<Judgement, "verdict" | "reason" | "isFinal">;

const met = (reason: string): Verdict => ({ verdict: "met", reason });
const notMeasured = (reason: string): Verdict => ({ verdict: "not measured", reason });
const unmet = (reason: string, isFinal: boolean): Verdict => ({ verdict: "unmet", reason, isFinal });

const KIND_WORDS: Record<Exclude<CriterionKind, "new behaviour">, string> = {
  "same behaviour": "it asks for no new behaviour",
  documentation: "it is about documentation",
  tests: "it asks only for tests",
  "no code": "the change has no code",
};

/** Judges one criterion by what its tests did: here, on the base's code, and on mutants. */
export function judgeCriterion(claim: Claim, measured: Measurements): Judgement {
  if (claim.citations.length === 0) return judgeWithoutCitation(claim, measured);
  const known = new Map(measured.provingTests.map((test) => [test.id, test]));
  const passed = claim.citations
    .flatMap(({ results }) => results)
    .filter(({ status }) => status === "passed")
    .map(({ id }): ProvingTest => known.get(id) ?? { id, onBase: "passes", assertsNothing: false });
  const tests = claim.citations.slice(0, MAX_SHOWN_TESTS).map(({ name, results }): Judgement["tests"][number] => {
    const own = passed.filter(({ id }) => results.some((result) => result.id === id));
    const onBase = (own.find((test) => test.onBase === "fails") ?? own.find(needsTheChange) ?? own[0])?.onBase ?? null;
    return { name, onBase, here: own.length > 0 ? "passed" : (results[0]?.status ?? "not run") };
  });
  const verdict = passed.length > 0 ? judgeTests(claim.kind, passed, measured) : explainAbsence(claim.citations);
  return { ...verdict, tests, mutants: countMutants(passed, measured.mutation) };
}

function explainAbsence(citations: readonly Citation[]): Verdict {
  if (citations.some(({ isUnreported }) => isUnreported))
    return notMeasured("its test's runner does not report each test");
  const statuses = citations.flatMap(({ results }) => results.map(({ status }) => status));
  if (statuses.includes("failed")) return unmet("its test fails", true);
  if (statuses.includes("skipped")) return unmet("its test is skipped", true);
  return unmet("its test did not run: it is filtered out, not collected, or not a test", true);
}

/** With no test cited, the change's tests as a whole have to show that something is new. */
function judgeWithoutCitation({ kind, excuse }: Claim, measured: Measurements): Judgement {
  const none = { tests: [], mutants: null };
  const { provingTests, changesCode } = measured;
  if (kind === "tests" && !changesCode) {
    const verdict =
      provingTests.length > 0 ? judgeTests(kind, provingTests, measured) : unmet("no new or changed test ran", false);
    if (verdict.verdict === "unmet") return { ...none, ...verdict };
  }
  if (kind !== "new behaviour") return { ...none, ...notMeasured(`no test is needed, since ${KIND_WORDS[kind]}`) };
  if (provingTests.length === 0)
    return { ...none, ...unmet("it claims new behaviour, and no test that ran is new or changed", false) };
  const verdict = judgeTests(kind, provingTests, measured);
  const mutants = countMutants(provingTests, measured.mutation);
  if (verdict.verdict === "unmet")
    return {
      tests: [],
      mutants,
      ...verdict,
      reason: `no test is cited, and the change's tests do not prove it: ${verdict.reason}`,
    };
  return { ...none, ...notMeasured(excuse ? `no test is cited: ${clip(excuse, 200)}` : "no test is cited") };
}

function judgeTests(kind: CriterionKind, passed: readonly ProvingTest[], { mutation }: Measurements): Verdict {
  if (kind !== "new behaviour" && passed.every(({ assertsNothing }) => assertsNothing))
    return unmet("its test asserts nothing", false);
  const proving = passed.filter(needsTheChange);
  if (kind === "new behaviour") {
    if (proving.length === 0) return unmet("its test passes on the base's code too, so it shows nothing new", false);
    return judgeProvingTests(proving, mutation);
  }
  // The kind comes from the story's wording. A test that needs the change shows that there may be more to it.
  const verdict = proving.length === passed.length ? judgeProvingTests(proving, mutation) : undefined;
  if (verdict?.verdict === "unmet" && countMutants(proving, mutation)) return { ...verdict, isFinal: false };
  return met(`its test passes, and ${KIND_WORDS[kind]}`);
}

function judgeProvingTests(proving: readonly ProvingTest[], mutation: MutationResult | undefined): Verdict {
  const failsOnBase = proving.some(({ onBase }) => onBase === "fails");
  const scores = (mutation?.tests ?? []).filter((score) => proving.some(({ id }) => id === score.id));
  const { killed = 0, tried = 0 } = countMutants(proving, mutation) ?? {};
  const crashes = new Set(scores.flatMap(({ crashed }) => crashed)).size;
  // Any test that merely calls the code fails when a mutant throws. That counts only if no mutant got past the test.
  if (killed > (failsOnBase || crashes === tried ? 0 : crashes))
    return met(
      failsOnBase
        ? "its test fails on the base's code and passes here"
        : "its test needs the new code, and notices faults in it",
    );
  const isComplete = scores.length > 0 && scores.every((score) => score.isComplete);
  const assertsNothing = proving.every((test) => test.assertsNothing);
  if (isComplete && tried > 0) {
    // Other mutants may be harmless, as a buffer's size is. A reviewer can tell.
    const isCertain = !failsOnBase && (assertsNothing || scores.every(({ missesResult }) => missesResult));
    const crashed = crashes > 0 ? ", except by crashing" : "";
    return unmet(`its test kills no mutant of the changed lines that it runs${crashed}`, isCertain);
  }
  if (failsOnBase) return met("its test fails on the base's code and passes here");
  if (assertsNothing) return unmet("its test asserts nothing", false);
  if (isComplete && mutation && mutation.tried > 0)
    return unmet("its test runs none of the changed lines that could be mutated", false);
  return notMeasured("on the base's code its test fails only for a missing name, and mutation did not decide");
}

function countMutants(tests: readonly ProvingTest[], mutation: MutationResult | undefined): Judgement["mutants"] {
  const ids = new Set(tests.map(({ id }) => id));
  const scores = (mutation?.tests ?? []).filter(({ id }) => ids.has(id));
  const tried = new Set(scores.flatMap((score) => score.tried)).size;
  return tried > 0
    ? { killed: new Set(scores.flatMap(({ killed, crashed }) => [...killed, ...crashed])).size, tried }
    : null;
}
