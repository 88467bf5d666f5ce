import type { CheckStage } from "../../checks/rules/checks.js";
import type { Ending } from "../../run/rules/endings.js";
import type { Verdict } from "../../run/rules/verdict.js";
import { stepsOn } from "../activities.js";
import type { RunCursor, TurnStanding } from "../contract.js";
import type { Board } from "../status-reporter.js";
import type { Operator } from "./signals.js";

/** A stretch of work: the run, who may interrupt it, and where it is shown. */
export interface Stretch extends RunCursor {
  operator: Operator;
  board: Board;
}

/** The loop: code, commit, check, review and judge, until there is a verdict. */
export async function develop(work: Stretch): Promise<Ending> {
  if (work.brief) await runBriefReview(work);
  if (work.job?.triage) await runTriage(work);
  for (let round = work.round; ; round++) {
    if (round > 1 || !work.job?.intake) await runCoder(work, round);
    await runGate(work, round, "format");
    await runGate(work, round, "regenerate");
    await runGate(work, round, "round");
    await runPanel(work, round);
    let verdict = await judgeRound(work, round);
    while (verdict.status === "candidate") {
      await runGate(work, round, "candidate");
      verdict = await judgeRound(work, round);
    }
    if (verdict.status !== "continue") return verdict;
  }
}

function runBriefReview(work: Stretch): Promise<void> {
  const turn = () => stepsOn(work.run.host, "turns", "brief review").briefTurn(work.run);
  return throughLimits(work, 0, "brief review", "Reviewing the brief.", turn);
}

function runTriage(work: Stretch): Promise<void> {
  const turn = () => stepsOn(work.run.host, "turns", "triage of the comments").triageTurn(work.run);
  return throughLimits(work, work.round, "triage", "Sorting the comments.", turn);
}

function runCoder(work: Stretch, round: number): Promise<void> {
  const { run } = work;
  const turn = () => stepsOn(run.host, "turns", `round ${round}: coder`).coderTurn(run, round);
  return throughLimits(work, round, "coder", "The coder is working.", turn);
}

async function runGate({ run, checks, operator, board }: Stretch, round: number, stage: CheckStage): Promise<void> {
  const due = checks.filter((check) => check.stage === stage).map(({ name }) => name);
  if (due.length === 0) return;
  await operator.heard();
  board.show({ doing: `Running the checks: ${due.join(", ")}.` });
  await sideBySide(
    due.map((name) => stepsOn(run.host, "checks", `round ${round}: check ${name}`).runCheck(run, round, name)),
  );
}

function runPanel(work: Stretch, round: number): Promise<void> {
  const { run, panel } = work;
  return sideBySide(
    panel.map((name) => {
      const turn = () => stepsOn(run.host, "turns", `round ${round}: review by ${name}`).reviewerTurn(run, round, name);
      return throughLimits(work, round, name, `In review by ${panel.join(", ")}.`, turn);
    }),
  );
}

async function judgeRound({ run, operator }: Stretch, round: number): Promise<Verdict> {
  await operator.heard();
  return stepsOn(run.host, "control", `round ${round}: verdict`).judgeRound(run, round);
}

/** Takes a turn to its end. A usage limit is waited out on a timer, which holds no worker's slot. */
async function throughLimits(
  { operator, board }: Stretch,
  round: number,
  role: string,
  doing: string,
  turn: () => Promise<TurnStanding>,
): Promise<void> {
  for (;;) {
    await operator.heard();
    board.show({ status: "developing", round, doing });
    const signals = operator.signalsTaken;
    const { costUsd, wait } = await turn();
    board.spent(costUsd);
    if (!wait) return;
    const summary = `${role} waits for ${wait.reason ? "the host's ceiling" : "a usage limit"} until ${wait.until}`;
    board.show({
      status: wait.reason ?? "usage_limited",
      doing: `The ${summary}. The signal \`resume\` tries at once.`,
    });
    await operator.sleep(wait.ms, `round ${round}: ${summary}`, signals);
  }
}

/** Lets every step finish before a failure counts, so that one reviewer's trouble never throws away another's work. */
async function sideBySide(steps: Promise<void>[]): Promise<void> {
  for (const result of await Promise.allSettled(steps)) if (result.status === "rejected") throw result.reason;
}
