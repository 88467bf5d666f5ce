import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { ApplicationFailure } from "@temporalio/activity";
import type { ModelAccess } from "../adapters/engines/engine.js";
import { ENGINES, modelAccess } from "../adapters/engines/index.js";
import { priceOf } from "../adapters/engines/prices.js";
import { engineEvents, reportTurn, type TurnReport } from "../adapters/engines/report.js";
import { exists, readTail } from "../adapters/host/files.js";
import { readWrittenHandoff, type WrittenHandoff } from "../adapters/run-store/handoff-file.js";
import { handoffFileName } from "../adapters/run-store/run-dir.js";
import { INSIDE, type Mount } from "../adapters/sandboxes/sandbox.js";
import type { Agent } from "../domain/agents.js";
import { classify } from "../domain/failures.js";
import { nextTry, type Try } from "../domain/run/next-try.js";
import { type RunRecord, turnsOf } from "../domain/run/record.js";
import { type StepOf, turnName } from "../domain/run/steps.js";
import type { Service } from "../domain/settings/shapes.js";
import { clip, redact } from "../domain/text.js";
import { GATEWAY_PORT, type JobExit, jobFiles, type Network } from "../keeper/job.js";
import { RUN_ENDED } from "../workflows/contract.js";
import { layerOf } from "./gate/dependencies.js";
import type { Workplace } from "./host.js";
import { type JobOrder, runSandboxed } from "./sandboxed.js";

type Outcome = StepOf<"turn">["outcome"];
type Failed = Extract<Outcome, { kind: "failed" }>;

export interface Briefing {
  prompt: string;
  /** Files for the agent to read at will, by their path under `INSIDE.context`. */
  context: Record<string, string>;
}

/** What makes a turn the coder's or a reviewer's. */
export interface Role {
  agent: Agent;
  timeoutSeconds: number;
  services: Service[];
  workspace(): Promise<Mount[]>;
  brief(run: RunRecord, attempt: Try): Promise<Briefing>;
  /** Judges what the agent left as its handoff. */
  accept(run: RunRecord, written: WrittenHandoff, attempt: Try): Promise<Exclude<Outcome, Failed>>;
}

const LOG_BYTES = 256 * 1024 * 1024;

/** Takes a role's turn in a round, through any correction. Waits between retries are left to Temporal. */
export async function takeTurn(place: Workplace, round: number, role: Role): Promise<void> {
  for (let tried = false; ; tried = true) {
    const run = await place.dir.read();
    const next = nextTry(run, role.agent.role, round, {
      started: await hasStarted(place, run, role.agent.role, round),
    });
    if (next.kind === "done") return;
    if (next.kind === "give up") throw ApplicationFailure.nonRetryable(next.ending.summary, RUN_ENDED, next.ending);
    if (tried && next.delay > 0) {
      throw ApplicationFailure.create({
        type: next.after ?? undefined,
        message: `Try ${next.number - 1} failed: ${next.after}`,
        nextRetryDelay: Math.ceil(next.delay * 1000),
      });
    }
    await place.host.record(place.dir, await tryTurn(place, run, round, role, next));
  }
}

/** A try that began under the ceiling is seen to its end, whatever has been spent since. */
async function hasStarted({ dir }: Workplace, run: RunRecord, role: string, round: number): Promise<boolean> {
  return exists(jobFiles(dir.job(turnName({ round, role, try: turnsOf(run, role, round).length + 1 }))).owner);
}

async function tryTurn(
  place: Workplace,
  run: RunRecord,
  round: number,
  role: Role,
  attempt: Try,
): Promise<StepOf<"turn">> {
  const { agent } = role;
  const key = { round, role: agent.role, try: attempt.number };
  const jobDir = place.dir.job(turnName(key));
  const exit = await runSandboxed(place, turnName(key), () => prepareJob(place, run, round, role, attempt, jobDir));

  const events = engineEvents(ENGINES[agent.tool], jobFiles(jobDir).stdout);
  const report = await reportTurn(
    events,
    (tokens) => priceOf(agent.model, tokens, place.plan.settings.prices[agent.model]),
    attempt.session?.tokens ?? null,
  );
  const access = await modelAccess(agent.tool, place.env).catch(() => undefined);
  const secrets = [...place.secrets, ...Object.values(access?.secrets ?? {})];
  const failed = await failureOf(exit, report, jobDir, secrets);
  const raw = await readWrittenHandoff(join(jobDir, "handoff", handoffFileName(round, agent.role)));
  // A handoff is quoted in the PR, and an agent can read its own key.
  const written = "text" in raw ? { text: redact(raw.text, secrets) } : raw;

  const judged = await role.accept(run, written, attempt);
  // A turn that died after writing a valid handoff has done its work, unless a usage limit cut that work short.
  const salvaged = judged.kind === "done" && "text" in written && failed?.failure !== "usage_limited";
  const outcome = failed && !salvaged ? failed : judged;
  if (outcome.kind === "done" && "text" in written) await place.dir.writeHandoff(round, agent.role, written.text);

  // A session in which the model never answered holds only a prompt, and the next try would send that again.
  const sessionId =
    failed?.failure === "session_lost" ? null : (((report.active && report.sessionId) || attempt.session?.id) ?? null);
  return {
    kind: "turn",
    at: new Date().toISOString(),
    ...key,
    epoch: attempt.epoch,
    seconds: exit.seconds,
    sessionId,
    sessionTokens: sessionId ? report.sessionTokens : null,
    costUsd: report.costUsd,
    outcome,
  };
}

async function failureOf(
  exit: JobExit,
  report: TurnReport,
  jobDir: string,
  secrets: string[],
): Promise<Failed | undefined> {
  if (report.finished) return undefined;
  const failed = (failure: Failed["failure"], message: string): Failed => ({
    kind: "failed",
    failure,
    message: clip(redact(message, secrets), 2000),
  });
  switch (exit.end) {
    case "timed_out":
      return failed("timeout", `the turn was still running after ${Math.round(exit.seconds)} s`);
    case "lost":
    case "cancelled":
      return failed("keeper_lost", exit.message || "the turn was ended from outside");
    case "sandbox_failed":
      return failed("oom_or_spawn", exit.message);
    case "exited": {
      const message =
        report.failure || (await readTail(jobFiles(jobDir).stderr, 2000)).trim() || `exit code ${exit.code}`;
      return failed(classify(exit.code, message), message);
    }
  }
}

async function prepareJob(
  place: Workplace,
  run: RunRecord,
  round: number,
  role: Role,
  attempt: Try,
  jobDir: string,
): Promise<JobOrder> {
  const { agent } = role;
  const { access, network } = routeToModel(await modelAccess(agent.tool, place.env), place.plan.settings.networkAllow);
  const [{ prompt, context }, workspace] = await Promise.all([role.brief(run, attempt), role.workspace()]);
  const home = place.dir.agentHome(agent.role);
  // Some package managers install into HOME.
  if (!(await exists(home))) await (await layerOf(place, place.plan.base.sha, round))?.copyHome(home);
  // The handoff folder is this try's alone: no agent can write another's, or pass off an earlier one as new.
  const own: Mount[] = [
    { source: home, target: INSIDE.home, writable: true },
    { source: join(jobDir, "handoff"), target: INSIDE.handoff, writable: true },
    { source: join(jobDir, "context"), target: INSIDE.context, writable: false },
  ];
  for (const { source } of own) await mkdir(source, { recursive: true });
  for (const [name, text] of Object.entries(context)) {
    const path = join(jobDir, "context", name);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text);
  }
  await writeFile(jobFiles(jobDir).input, prompt);
  const { argv, env } = ENGINES[agent.tool].command({
    ...agent,
    budgetUsd: attempt.budgetUsd,
    sessionId: attempt.session?.id ?? null,
    access,
  });
  return {
    argv,
    env: {
      ...env,
      STORY_ROLE: agent.role,
      STORY_ROUND: String(round),
      STORY_HANDOFF: `${INSIDE.handoff}/${handoffFileName(round, agent.role)}`,
    },
    mounts: [...workspace, ...own],
    services: role.services,
    timeoutSeconds: role.timeoutSeconds,
    logBytes: LOG_BYTES,
    network,
  };
}

/** A gateway on the host's loopback gets a port on the sandbox's. Any other is reached through the proxy. */
function routeToModel(access: ModelAccess, allow: string[]): { access: ModelAccess; network: Network } {
  const url = new URL(access.baseUrl);
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  if (!/^(?:localhost|127\.[\d.]+|\[::1\]|0\.0\.0\.0)$/.test(url.hostname)) {
    return { access, network: { allow: [...allow, `${url.hostname}:${port}`], gateway: null } };
  }
  const gateway = { host: url.hostname.replace(/^\[|\]$/g, ""), port };
  url.host = `${url.hostname === "localhost" ? "localhost" : "127.0.0.1"}:${GATEWAY_PORT}`;
  return { access: { ...access, baseUrl: url.href.replace(/\/$/, "") }, network: { allow, gateway } };
}
