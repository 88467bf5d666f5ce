import type { Command } from "commander";
import type { EvalOptions, EvalProgress } from "../../client/index.js";
import { TOOLS } from "../../engines/rules/agents.js";
import type { CaseKind } from "../../evals/rules/case.js";
import { onInterrupt } from "../interrupt.js";
import { say } from "../output.js";
import { addSettingFlags, collectList, collectPairs, settingsFrom, settingsOtherThan } from "../setting-flags.js";

export type EvalFlags = EvalOptions & {
  json?: boolean;
  case?: string[];
  profile?: string;
  reviewerOverride?: Record<string, string>;
};

const HOST = ["models", "onlyTool", "sandbox", "image"] as const;
const CODER = ["coderTool", "coderModel", "coderEffort", "coderTimeout"] as const;
const PANEL = [
  "profile",
  "reviewers",
  "reviewerPool",
  "reviewerModel",
  "reviewerEffort",
  "reviewerTimeout",
  "blockThreshold",
] as const;

export function addCaseFlags(command: Command): Command {
  return command
    .option("--case <NAME>", "only this case (repeatable)", collectList)
    .option("--cases-dir <DIR>", "the cases (default: ./evals/<kind>/cases, else those that ship)")
    .option("--repo <DIR>", "the checkout, in place of the one that a case names")
    .option("--concurrency <N>", "samples at a time (default: 4)")
    .option("--json", "print the result as JSON; progress goes to stderr");
}

export function addJudgeFlags(command: Command, help: string): Command {
  return command
    .option("--judge", help)
    .option("--no-judge", "match findings by file and keyword")
    .option("--judge-tool <TOOL>", TOOLS.join(" or "))
    .option("--judge-model <MODEL>", "in place of that tool's default model");
}

export function addBarFlags(command: Command, kinds: readonly CaseKind[]): Command {
  command
    .option("--max-cost-usd <USD>", "the ceiling for the whole eval")
    .option("--bar <RATE>", "the rate that a case has to reach (default: 0.8)");
  if (kinds.includes("review"))
    command.option("--max-known-good-block-rate <RATE>", "fail a case whose clean twin is blocked more often");
  if (kinds.includes("triage"))
    command.option(
      "--max-over-suppression <RATE>",
      "fail a case whose true claims are suppressed more often (default: 0)",
    );
  return command;
}

export function addHostFlags(command: Command): Command {
  return addSettingFlags(command, settingsOtherThan(...HOST));
}

/** The flags of an eval of any of these kinds. */
export function addEvalFlags(command: Command, kinds: readonly CaseKind[]): Command {
  const [hasPanel, hasCoder] = [kinds.some((kind) => kind !== "triage"), kinds.some((kind) => kind !== "review")];
  addBarFlags(addCaseFlags(command).option("-k <N>", "samples of each variant (default: 5)"), kinds);
  if (kinds.includes("review")) addJudgeFlags(command, "have a model match findings to defects (the default)");
  if (hasPanel)
    command
      .option("--profile <NAME>", "this profile's panel, in place of each case's")
      .option(
        "--reviewer-override <PERSONA.FIELD=VALUE>",
        "change a persona, as in security.model=opus (repeatable)",
        collectPairs("PERSONA.FIELD=VALUE"),
      );
  const rounds = kinds.includes("resolve") ? (["maxRounds"] as const) : [];
  return addSettingFlags(
    command,
    settingsOtherThan(
      ...HOST,
      ...(hasCoder ? CODER : []),
      ...(hasPanel ? PANEL : ["reviewerTimeout" as const]),
      ...rounds,
    ),
  );
}

export async function readOptions<Flags extends EvalFlags>(
  command: Command,
  flags: Flags,
): Promise<Flags & EvalOptions> {
  // The eval's ceiling is no run's.
  const { maxCostUsd: _, ...settings } = await settingsFrom(command);
  const profile = flags.profile === undefined ? {} : { profile: flags.profile as "standard" };
  return {
    ...flags,
    cases: flags.case,
    reviewerOverrides: flags.reviewerOverride,
    settings: { ...settings, ...profile },
  };
}

/** A line for each sample that ends. Ctrl-C pauses. */
export function following(): { signal: AbortSignal; onProgress(progress: EvalProgress): void } {
  const signal = onInterrupt();
  signal.addEventListener("abort", () =>
    say("Pausing: the samples that have begun are being finished. Ctrl-C again leaves them to it."),
  );
  let first = true;
  return {
    signal,
    onProgress({ id, done, total, crashed, cost_usd }) {
      say(
        `${first ? `${id}: ` : ""}${done} of ${total} done${crashed > 0 ? `, ${crashed} crashed` : ""}, $${cost_usd.toFixed(2)}`,
      );
      first = false;
    },
  };
}
