import { ENGINES } from "../adapters/engines/index.js";
import { priceOf } from "../adapters/engines/prices.js";
import { engineEvents, reportTurn, type TurnReport } from "../adapters/engines/report.js";
import { isShortOfRoom } from "../adapters/host/disk.js";
import { readTail } from "../adapters/host/files.js";
import { jobFiles } from "../adapters/run-store/job-files.js";
import { modelOf } from "../domain/agents.js";
import { classify } from "../domain/failures.js";
import { plausibleReset, resetTimeIn } from "../domain/reset-time.js";
import type { Try } from "../domain/run/next-try.js";
import type { StepOf } from "../domain/run/steps.js";
import { redact } from "../domain/secrets.js";
import type { Settings } from "../domain/settings/table.js";
import { clip } from "../domain/text.js";
import type { JobExit } from "../keeper/job.js";

export type Failed = Extract<StepOf<"turn">["outcome"], { kind: "failed" }>;

export interface EndedTry {
  jobDir: string;
  attempt: Pick<Try, "agent" | "session">;
  exit: JobExit;
  settings: Pick<Settings, "prices" | "env">;
  secrets: string[];
}

/** What an ended try's output says: its session and cost and, unless it finished, why it failed. */
export async function readTry(ended: EndedTry): Promise<{ report: TurnReport; failed: Failed | undefined }> {
  const { agent, session } = ended.attempt;
  const model = modelOf({ model: agent.model, answeredBy: ended.exit.answeredBy });
  const report = await reportTurn(
    engineEvents(ENGINES[agent.tool], jobFiles(ended.jobDir).stdout),
    (tokens) => priceOf(model, tokens, ended.settings.prices[model]),
    session?.tokens ?? null,
  );
  return { report, failed: report.finished ? undefined : await failureOf(ended, report) };
}

async function failureOf({ jobDir, exit, settings, secrets }: EndedTry, report: TurnReport): Promise<Failed> {
  // A CLI that has given its reason is believed, however it went away afterwards.
  const end = report.failure !== null && exit.end !== "exited" ? "hung" : exit.end;
  const said = report.failure || (await accountOf(exit, jobDir));
  const message = clip(redact(said, secrets), 2000);
  const abrupt = report.active && report.failure === null;
  const at = Date.parse(exit.at);
  const reset = plausibleReset(report.resetsAt, at) ?? resetTimeIn(message, at, settings.env.TZ ?? "UTC");
  const code = end === "hung" ? null : exit.code;
  const failure = classify({ end, code, message, abrupt, slept: exit.slept, resets: reset !== null });
  if (failure !== "usage_limited")
    return { kind: "failed", failure: (await isShortOfRoom(jobDir)) ? "disk_full" : failure, message };
  return { kind: "failed", failure, message, ...(reset !== null && { resetsAt: new Date(reset).toISOString() }) };
}

async function accountOf({ end, code, seconds, message }: JobExit, jobDir: string): Promise<string> {
  switch (end) {
    case "timed_out":
      return `the turn was still running after ${Math.round(seconds)} s`;
    case "silent":
      return "it went silent, with no command running and no word from its model, and was ended";
    case "lost":
    case "cancelled":
    case "sandbox_failed":
      return message || "the turn was ended from outside";
    case "hung":
    case "exited":
      return `${(await readTail(jobFiles(jobDir).stderr, 1900)).trim()} (exit code ${code})`.trim();
  }
}
