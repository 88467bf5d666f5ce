import { type CheckName, getCheckDefinition } from "../../config/rules/check-names.js";
import { describeBlocked } from "../../lib/allowlist.js";
import type { Tree } from "../../lib/file-tree.js";
import { clip } from "../../lib/text.js";
import type { CommandRun } from "./result.js";
import { isTestFile } from "./test-files.js";
import { isAboutTest, namesFileToCreate } from "./tests/story-subject.js";

/** Whether a command can be used to check a change, judged by how it ran on the base commit. */
export type BaseVerdict =
  /** It passes, or its failures can be told apart from new ones. */
  | { kind: "usable" }
  /** It fails without saying what failed, so it would fail every round unless the story fixes it. */
  | { kind: "red"; what: string }
  /** It cannot run properly in this environment. */
  | { kind: "broken"; what: string; fix: string };

interface BaseRun extends CommandRun {
  line: string;
  output: string;
  blocked: readonly string[];
}

const MISSING_PROGRAM =
  /^(?:[\w/]*(?:sh|make(?:\[\d+\])?|env)|\S+\.sh)(?:: (?:line )?\d+)?: ["'‘]?([\w./-]+)["'’]?: (?:(?:[Cc]ommand )?not found|No such file or directory)$/m;
const CANNOT_START =
  /Cannot find (?:module|package)|No module named|ImportError|COMPILATION ERROR|could not compile|failed to (?:select a version|get `|download)|Could not (?:resolve|transfer)|could not be resolved|Compilation failed|FAILURE: Build failed with an exception\.\s+\* Where/;
const SETUP_FIX =
  "Make it pass in a fresh clone. Then declare what it needs: develop_setup_command, develop_env, develop_services, " +
  "develop_toolchains, or develop_copy_files for an ignored file such as .env.";

export function judgeBaseRun(name: CheckName, run: BaseRun, story: string, base: Tree): BaseVerdict {
  const { outcome, tests, output, blocked } = run;
  if (outcome === "passed" || namesFileToCreate(story, `${run.line}\n${output}`, base)) return { kind: "usable" };
  const broken = (what: string, fix = SETUP_FIX): BaseVerdict => ({
    kind: "broken",
    what,
    fix: blocked.length > 0 ? describeBlocked(blocked) : fix,
  });
  if (outcome === "timed_out") return broken("times out", "Raise develop_test_timeout.");
  const program = MISSING_PROGRAM.exec(output)?.[1];
  if (!tests?.length && (program || outcome === "absent")) {
    const tool = clip(program ?? "its program", 100);
    return broken(
      `cannot run, because ${tool} is not installed,`,
      `Install ${tool} where the sandbox finds it: on PATH, or in the image.`,
    );
  }
  if (outcome !== "failed") return broken("crashes");
  if (getCheckDefinition(name).reports !== "tests")
    return run.findings.length > 0 && !run.incomplete ? { kind: "usable" } : { kind: "red", what: "fails" };

  if (!tests)
    return CANNOT_START.test(output)
      ? broken("cannot start")
      : { kind: "red", what: "fails, with no result for each test," };
  // Some runners fail where there is nothing to run yet.
  if (tests.length === 0) return base.paths.some(isTestFile) ? broken("runs no test") : { kind: "usable" };
  const ran = tests.filter(({ status }) => status !== "skipped");
  const failed = ran.filter(({ status }) => status === "failed");
  const unrelated = failed.filter((test) => !isAboutTest(story, test));
  if (unrelated.length > ran.length / 2) return broken(`fails ${unrelated.length} of its ${ran.length} tests`);
  if (failed.length === 0) return { kind: "red", what: "fails although no test does," };
  if (run.incomplete && unrelated.length > 0)
    return { kind: "red", what: "stops at a failing test, before the rest has run," };
  return { kind: "usable" };
}

/** The message for the operator. It quotes no output, so it is safe to put in a stop's summary. */
export function describeBaseVerdict(
  name: CheckName,
  command: string,
  verdict: Exclude<BaseVerdict, { kind: "usable" }>,
): string {
  const lead = `The ${name} check, "${clip(command, 300)}", ${verdict.what} on the base commit.`;
  const other = `declare another command in develop_check_commands, or set ${name} to off in develop_check_states`;
  return verdict.kind === "broken"
    ? `${lead} ${verdict.fix} Or ${other}. If the story is to mend it, pass --red-base fix.`
    : `${lead} So what a change breaks cannot be told from what was broken. Mend the base, or ${other}. If the story is to mend it, pass --red-base fix.`;
}
