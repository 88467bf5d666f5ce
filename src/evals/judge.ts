import { mkdir } from "node:fs/promises";
import { INSIDE } from "../lib/sandbox-paths.js";
import { clip, fence } from "../lib/text.js";
import { findEnding } from "../run/endings.js";
import type { Ending } from "../run/rules/endings.js";
import { getEpoch, listTurns } from "../run/rules/record.js";
import { render } from "../turns/prompts/render.js";
import { buildTurnView } from "../turns/prompts/views.js";
import { takeTurn } from "../turns/take-turn.js";
import type { TurnProgress } from "../workflows/contract.js";
import { chooseJudge, openAuxiliaryRun } from "./auxiliary-run.js";
import type { Expected } from "./rules/case.js";
import { digestDefects, JUDGE, readJudgement } from "./rules/matching.js";
import { haltsEval, type Judgement, type SampleFinding } from "./rules/sample.js";
import type { Trial } from "./trial.js";

const MAX_PROMPT_CHARS = 200_000;

/** The judge has hit a usage limit, and must be asked again after this wait. */
export type Wait = { wait: NonNullable<TurnProgress["wait"]> };

/** Asks a model which findings report which defects. It sees neither the code nor which variant was reviewed. */
export async function judge(
  trial: Trial,
  expected: readonly Expected[],
  findings: readonly SampleFinding[],
): Promise<{ judgement: Judgement } | Wait | { halt: Ending }> {
  const context = await openAuxiliaryRun(trial, await chooseJudge(trial));
  const { host, dir, plan } = context;
  const charsPerFinding = MAX_PROMPT_CHARS / findings.length;
  const view = {
    defects: expected.map(({ file, mechanism, keywords }, index) => ({
      name: `D${index + 1}`,
      text: fence(`In ${file}: ${mechanism || keywords.join(", ")}`),
    })),
    findings: findings.map(({ files, rationale }, index) => ({
      name: `F${index + 1}`,
      text: fence(clip(`Where: ${files.join(", ")}\n\n${rationale}`, charsPerFinding)),
    })),
  };
  const turn = await takeTurn(context, 1, {
    name: JUDGE,
    timeoutSeconds: plan.settings.reviewerTimeout,
    services: [],
    async workspace() {
      await mkdir(dir.file("empty"), { recursive: true });
      return [{ source: dir.file("empty"), target: INSIDE.workspace, writable: false }];
    },
    brief: async (run, attempt) => ({
      prompt: render(JUDGE, { ...buildTurnView(run, JUDGE, 1, attempt), ...view }),
      context: {},
    }),
    async accept(_, written) {
      const problems =
        "text" in written ? readJudgement(written.text, expected.length, findings).problems : [written.problem];
      return problems.length > 0 ? { kind: "invalid", problems } : { kind: "done", handoff: null };
    },
  }).catch((error: unknown) => findEnding(error) ?? Promise.reject(error));

  if ("wait" in turn && turn.wait) return { wait: turn.wait };
  const run = await dir.read();
  if ("status" in turn && haltsEval(run, turn)) {
    // Recording a decision resets the judge's retry counts, for when the eval is continued.
    await host.record(dir, {
      kind: "decision",
      at: new Date().toISOString(),
      number: getEpoch(run) + 1,
      choice: "resume",
    });
    return { halt: turn };
  }
  const text = "status" in turn ? undefined : await dir.readHandoff(1, JUDGE);
  if (text) await trial.reports.write(`${trial.planned.id}/judge/${trial.variant}-${trial.index}.md`, text);
  const { tool, model } = listTurns(run, JUDGE).at(-1) ?? {};
  const matches = text ? readJudgement(text, expected.length, findings).matches : null;
  return { judgement: { of: digestDefects(expected), judge: `${tool} ${model}`, matches } };
}
