import type { CheckStage } from "../../checks/rules/checks.js";
import type { Ending } from "../../run/rules/endings.js";
import type { Verdict } from "../../run/rules/verdict.js";
import { activitiesOn } from "../activities.js";
import type { RunCursor, TurnProgress } from "../contract.js";
import type { StatusReporter } from "../status-reporter.js";
import type { CommandInbox } from "./inbox.js";

/** What the loop works with: the run, who may interrupt it, and where it is shown. */
export interface LoopContext extends RunCursor {
  inbox: CommandInbox;
  reporter: StatusReporter;
}

/** The loop: code, commit, check, review and judge, until there is a verdict. */
export async function develop(loop: LoopContext): Promise<Ending> {
  if (loop.splits) await runPlanner(loop);
  if (loop.learns) await runLibrarian(loop);
  if (loop.brief) await runBriefReview(loop);
  if (loop.job?.triage) await runTriage(loop);
  for (let round = loop.round; ; round++) {
    if (round > 1 || !loop.job?.intake) await runCoder(loop, round);
    await runGate(loop, round, "format");
    await runGate(loop, round, "regenerate");
    await runGate(loop, round, "round");
    await runGate(loop, round, "evidence");
    await awaitAll([runPanel(loop, round), runGate(loop, round, "review")]);
    await runGate(loop, round, "after-review");
    let verdict = await judgeRound(loop, round);
    while (verdict.status === "candidate") {
      await runGate(loop, round, "candidate");
      verdict = await judgeRound(loop, round);
    }
    if (verdict.status !== "continue") return verdict;
  }
}

function runPlanner(loop: LoopContext): Promise<void> {
  const turn = () => activitiesOn(loop.run.host, "turns", "planner").plannerTurn(loop.run);
  return takeTurnThroughLimits(loop, 0, "planner", "Splitting the story.", turn);
}

function runLibrarian(loop: LoopContext): Promise<void> {
  const turn = () => activitiesOn(loop.run.host, "turns", "librarian").librarianTurn(loop.run);
  return takeTurnThroughLimits(loop, 0, "librarian", "Learning from the PR.", turn);
}

function runBriefReview(loop: LoopContext): Promise<void> {
  const turn = () => activitiesOn(loop.run.host, "turns", "brief review").briefTurn(loop.run);
  return takeTurnThroughLimits(loop, 0, "brief review", "Reviewing the brief.", turn);
}

function runTriage(loop: LoopContext): Promise<void> {
  const turn = () => activitiesOn(loop.run.host, "turns", "triage of the comments").triageTurn(loop.run);
  return takeTurnThroughLimits(loop, loop.round, "triage", "Sorting the comments.", turn);
}

function runCoder(loop: LoopContext, round: number): Promise<void> {
  const { run } = loop;
  const turn = () => activitiesOn(run.host, "turns", `round ${round}: coder`).coderTurn(run, round);
  return takeTurnThroughLimits(loop, round, "coder", "The coder is working.", turn);
}

async function runGate({ run, checks, inbox, reporter }: LoopContext, round: number, stage: CheckStage): Promise<void> {
  const due = checks.filter((check) => check.stage === stage).map(({ name }) => name);
  if (due.length === 0) return;
  await inbox.waitUntilApplied();
  if (stage !== "review") reporter.show({ doing: `Running the checks: ${due.join(", ")}.` });
  await awaitAll(
    due.map((name) => activitiesOn(run.host, "checks", `round ${round}: check ${name}`).runCheck(run, round, name)),
  );
}

function runPanel(loop: LoopContext, round: number): Promise<void> {
  const { run, panel } = loop;
  return awaitAll(
    panel.map((name) => {
      const turn = () =>
        activitiesOn(run.host, "turns", `round ${round}: review by ${name}`).reviewerTurn(run, round, name);
      return takeTurnThroughLimits(loop, round, name, `In review by ${panel.join(", ")}.`, turn);
    }),
  );
}

async function judgeRound({ run, inbox }: LoopContext, round: number): Promise<Verdict> {
  await inbox.waitUntilApplied();
  return activitiesOn(run.host, "control", `round ${round}: verdict`).judgeRound(run, round);
}

/** Takes a turn to its end. A usage limit is waited out on a timer, which holds no worker's slot. */
async function takeTurnThroughLimits(
  { inbox, reporter }: LoopContext,
  round: number,
  role: string,
  doing: string,
  turn: () => Promise<TurnProgress>,
): Promise<void> {
  for (;;) {
    await inbox.waitUntilApplied();
    reporter.show({ status: "developing", round, doing });
    const commands = inbox.commandsTaken;
    const { costUsd, wait } = await turn();
    reporter.showCost(costUsd);
    if (!wait) return;
    const summary = `${role} waits for ${wait.reason ? "the host's ceiling" : "a usage limit"} until ${wait.until}`;
    reporter.show({
      status: wait.reason ?? "usage_limited",
      doing: `The ${summary}. The signal \`resume\` tries at once.`,
    });
    await inbox.sleep(wait.ms, `round ${round}: ${summary}`, commands);
  }
}

/** Lets every step finish before a failure counts, so that one reviewer's trouble never throws away another's work. */
async function awaitAll(steps: Promise<void>[]): Promise<void> {
  for (const result of await Promise.allSettled(steps)) if (result.status === "rejected") throw result.reason;
}
