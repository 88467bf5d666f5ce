import { setCurrentDetails } from "@temporalio/workflow";
import type { CheckStage } from "../domain/gate/checks.js";
import type { Ending } from "../domain/run/endings.js";
import type { Verdict } from "../domain/verdict.js";
import type { RunCursor } from "./contract.js";
import { stepsOn } from "./steps.js";

/** The loop: code, commit, check, review and judge, until there is a verdict. */
export async function develop(cursor: RunCursor): Promise<Ending> {
  for (let round = cursor.round; ; round++) {
    await runCoder(cursor, round);
    await runGate(cursor, round, "format");
    await runGate(cursor, round, "regenerate");
    await runGate(cursor, round, "round");
    await runPanel(cursor, round);
    let verdict = await judgeRound(cursor, round);
    while (verdict.status === "candidate") {
      await runGate(cursor, round, "candidate");
      verdict = await judgeRound(cursor, round);
    }
    if (verdict.status !== "continue") return verdict;
  }
}

async function runCoder({ run }: RunCursor, round: number): Promise<void> {
  setCurrentDetails(`Round ${round}: the coder is working`);
  await stepsOn(run.host, "turns", `round ${round}: coder`).coderTurn(run, round);
}

async function runGate({ run, checks }: RunCursor, round: number, stage: CheckStage): Promise<void> {
  const due = checks.filter((check) => check.stage === stage).map(({ name }) => name);
  if (due.length > 0) setCurrentDetails(`Round ${round}: running ${due.join(", ")}`);
  await sideBySide(
    due.map((name) => stepsOn(run.host, "checks", `round ${round}: check ${name}`).runCheck(run, round, name)),
  );
}

async function runPanel({ run, panel }: RunCursor, round: number): Promise<void> {
  if (panel.length > 0) setCurrentDetails(`Round ${round}: in review by ${panel.join(", ")}`);
  await sideBySide(
    panel.map((name) => stepsOn(run.host, "turns", `round ${round}: review by ${name}`).reviewerTurn(run, round, name)),
  );
}

function judgeRound({ run }: RunCursor, round: number): Promise<Verdict> {
  return stepsOn(run.host, "control", `round ${round}: verdict`).judgeRound(run, round);
}

/** Lets every step finish before a failure counts, so that one reviewer's trouble never throws away another's work. */
async function sideBySide(steps: Promise<void>[]): Promise<void> {
  for (const result of await Promise.allSettled(steps)) if (result.status === "rejected") throw result.reason;
}
