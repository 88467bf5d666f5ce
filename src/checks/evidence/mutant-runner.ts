import type { CheckInput } from "../check.js";
import { CleanCopy } from "../clean-copy.js";
import type { Check } from "../rules/checks.js";
import type { IdentifiedTest } from "../rules/evidence/match-tests.js";
import type { ProbeHits } from "../rules/evidence/probes.js";
import type { SourceFile } from "../rules/evidence/source-file.js";
import { type Batch, runInCopy } from "../run-commands.js";
import { readProbeHits } from "./coverage.js";
import { hasTimedOut, identifyTests } from "./test-runs.js";

/** Naming more tests than this would make too long a command line. */
const MAX_SELECTED = 300;

export interface SelectedRun {
  results: IdentifiedTest[];
  hits: ProbeHits;
  timedOut: boolean;
  seconds: number;
}

/** Runs some of the tests again and again on one copy, which keeps what has been compiled. */
export class MutantRunner {
  /** The time of all runs so far. */
  seconds = 0;
  /** False once the tests have been seen not to work when only some are selected. */
  canSelect = true;
  private runs = 0;
  private readonly copy: CleanCopy;
  /** The original text of each file that has been edited. */
  private readonly originals = new Map<string, string>();

  constructor(
    private readonly input: CheckInput,
    private readonly check: Check,
    private readonly batch: Batch,
  ) {
    this.copy = new CleanCopy(input.context, batch.name);
  }

  /** Runs at least these tests, with `text` in place of a file's own. */
  async run(
    file: SourceFile,
    text: string,
    tests: readonly IdentifiedTest[],
    timeoutSeconds: number,
  ): Promise<SelectedRun> {
    const { context } = this.input;
    const edits = new Map([...this.originals, [file.path, text]]);
    this.originals.set(file.path, file.text);
    const run: SelectedRun = { results: [], hits: new Map(), timedOut: false, seconds: 0 };
    const jobs: string[] = [];
    for (const [index, command] of this.check.commands.entries()) {
      const own = tests.filter((test) => test.command === index);
      if (own.length === 0) continue;
      const selection = this.canSelect && own.length <= MAX_SELECTED ? file.syntax.selectTests(own, command.line) : {};
      const addedToEnv = { ...file.syntax.addedToEnv };
      for (const [name, value] of Object.entries(selection.addedToEnv ?? {}))
        addedToEnv[name] = [addedToEnv[name] ?? [], value].flat().join(" ");
      const result = await runInCopy(context, this.copy, {
        ...this.batch,
        name: `${this.batch.name}_${++this.runs}`,
        commands: [{ ...command, line: selection.line ?? command.line }],
        edits,
        addedToEnv,
        timeoutSeconds: Math.ceil(timeoutSeconds),
      });
      run.results.push(...identifyTests(context, this.check, index, result.runs[0]?.tests));
      jobs.push(...result.jobs);
      run.timedOut ||= hasTimedOut(result);
      run.seconds += result.seconds;
    }
    this.seconds += run.seconds;
    return { ...run, hits: await readProbeHits(context, jobs) };
  }

  close(): Promise<void> {
    return this.copy.remove();
  }
}
