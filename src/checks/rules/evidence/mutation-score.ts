import type { IdentifiedTest } from "./match-tests.js";
import type { Mutant } from "./mutants.js";
import type { MutationResult, TestScore } from "./schema.js";

const MAX_SURVIVORS = 50;

/** A mutant, and the tests to run on it. */
export interface MutantTrial {
  mutant: Mutant;
  tests: readonly IdentifiedTest[];
}

/** Chooses which mutant to try next, and keeps the results. */
export class MutationScore {
  private readonly outcomes = new Map<Mutant, "killed" | "survived" | "invalid">();
  private readonly retried = new Set<Mutant>();
  private readonly scores: Map<string, Omit<TestScore, "isComplete">>;

  /** `focus` are the ids of the tests that a criterion could rest on. */
  constructor(
    private readonly mutants: readonly Mutant[],
    focus: readonly string[],
  ) {
    this.scores = new Map(focus.map((id) => [id, { id, tried: [], killed: [], crashed: [], missesResult: false }]));
  }

  /**
   * First come the mutants that could show a test of the change to work, then the others. Each is run with the change's
   * tests alone, which is quick. Last, the survivors face the older tests that reach them.
   */
  chooseNext(): MutantTrial | undefined {
    const untried = this.mutants.filter((mutant) => !this.outcomes.has(mutant));
    const isUnproven = ({ id }: IdentifiedTest) => this.scores.get(id)?.killed.length === 0;
    const mutant = untried.find(({ tests }) => tests.some(isUnproven)) ?? untried[0];
    if (mutant) {
      const focus = this.listFocus(mutant);
      return { mutant, tests: focus.length > 0 ? focus : mutant.tests };
    }
    const survivor = this.listWith("survived").find(
      (each) => !this.retried.has(each) && each.tests.length > this.listFocus(each).length,
    );
    return survivor && { mutant: survivor, tests: survivor.tests };
  }

  /** `results` are those of the tests that pass without the mutant, and in which it took effect. A mutant that hangs the tests counts as killed. */
  record({ mutant, tests }: MutantTrial, results: readonly IdentifiedTest[], timedOut: boolean): void {
    const ran = new Map(results.filter(({ status }) => status !== "skipped").map((test) => [test.id, test]));
    const isKilled = timedOut || results.some(({ status }) => status === "failed");
    if (this.outcomes.has(mutant) || mutant.tests.every(({ id }) => ran.has(id))) this.retried.add(mutant);
    if (isKilled) this.outcomes.set(mutant, "killed");
    else if (!this.outcomes.has(mutant))
      this.outcomes.set(mutant, tests.some(({ id }) => ran.has(id)) ? "survived" : "invalid");

    for (const { id } of mutant.tests) {
      const [score, result] = [this.scores.get(id), ran.get(id)];
      if (!score || !result || score.tried.includes(mutant.number)) continue;
      score.tried.push(mutant.number);
      if (result.status === "failed") score[result.failure ? "crashed" : "killed"].push(mutant.number);
      else if (mutant.mutation.changesResult) score.missesResult = true;
    }
  }

  summarise(): MutationResult {
    const [killed, survivors] = [this.listWith("killed"), this.listWith("survived")];
    const untried = this.mutants.filter((mutant) => !this.outcomes.has(mutant));
    const listReaching = (mutants: readonly Mutant[]) =>
      new Set(mutants.flatMap(({ tests }) => tests.map(({ id }) => id)));
    const [waiting, reaching] = [listReaching(untried), listReaching(this.mutants)];
    // A test has not been tried at all if each of its mutants hung, or did not compile.
    const isComplete = (id: string, tried: number) => !waiting.has(id) && (tried > 0 || !reaching.has(id));
    return {
      killed: killed.length,
      tried: killed.length + survivors.length,
      untried: untried.length,
      survivors: survivors
        .slice(0, MAX_SURVIVORS)
        .map(({ file, line, from, to }) => ({ file: file.path, line, from, to }))
        .sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line),
      tests: [...this.scores.values()].map((score) => ({
        ...score,
        isComplete: isComplete(score.id, score.tried.length),
      })),
    };
  }

  private listFocus({ tests }: Mutant): IdentifiedTest[] {
    return tests.filter(({ id }) => this.scores.has(id));
  }

  private listWith(outcome: "killed" | "survived"): Mutant[] {
    return this.mutants.filter((mutant) => this.outcomes.get(mutant) === outcome);
  }
}
