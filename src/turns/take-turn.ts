import { cp, mkdir, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { ApplicationFailure } from "@temporalio/activity";
import { layerOf } from "../checks/setup/dependencies.js";
import type { Service } from "../config/rules/shapes.js";
import { ENGINES } from "../engines/index.js";
import { endsSession, type FailureClass } from "../engines/rules/failures.js";
import { masked } from "../git/secret-scanner.js";
import { exists, readJsonIfWhole, toJson } from "../host/files.js";
import { replaceFile } from "../host/replace-file.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import { redact } from "../lib/secrets.js";
import type { Workplace } from "../run/context.js";
import { runEnded } from "../run/endings.js";
import { nextTry, type Try, tryOf, trySchema } from "../run/rules/next-try.js";
import { isRefusal } from "../run/rules/probes.js";
import { costOf, type RunRecord, turnsOf } from "../run/rules/record.js";
import { type StepOf, turnName } from "../run/rules/steps.js";
import { checkCeiling } from "../run/rules/verdict.js";
import { type JobOrder, runSandboxed } from "../run/sandbox-jobs.js";
import { IMAGES, readImages } from "../run/store/images.js";
import { handoffFileName } from "../run/store/run-dir.js";
import type { Mount } from "../sandbox/sandbox.js";
import { jobFiles } from "../supervisor/job-files.js";
import type { TurnStanding } from "../workflows/contract.js";
import { agentCommand } from "./agent-command.js";
import { readWrittenHandoff, type WrittenHandoff } from "./handoff-file.js";
import { readJobUsage, readLiveCost, waitForHostCeiling } from "./metering.js";
import { probeModels, provenModelOf } from "./probe-models.js";
import { render } from "./prompts/render.js";
import { scrubFolders } from "./scrub.js";
import { type Failed, readTry } from "./turn-result.js";

type Outcome = StepOf<"turn">["outcome"];

export interface Briefing {
  prompt: string;
  /** Files for the agent to read at will, by their path under `INSIDE.context`. */
  context: Record<string, string>;
}

/** What makes a turn the coder's or a reviewer's. */
export interface Role {
  name: string;
  timeoutSeconds: number;
  services: Service[];
  workspace(): Promise<Mount[]>;
  brief(run: RunRecord, attempt: Try): Promise<Briefing>;
  /** Judges what the agent left as its handoff. */
  accept(run: RunRecord, written: WrittenHandoff, attempt: Try): Promise<Exclude<Outcome, Failed>>;
}

const CUT_SHORT_BY_LIMIT: readonly FailureClass[] = ["usage_limited", "host_ceiling"];
const LOG_BYTES = 256 * 1024 * 1024;

/** Takes a role's turn in a round, through any correction. Every wait is left to Temporal. */
export async function takeTurn(place: Workplace, round: number, role: Role): Promise<TurnStanding> {
  for (;;) {
    const run = await place.dir.read();
    const now = Date.now();
    const started = await startedTry(place, run, role.name, round);
    const next = started ?? nextTry(run, role.name, round, now);
    switch (next.kind) {
      case "done":
        return { costUsd: costOf(run).usd, wait: null };
      case "wait":
        return { costUsd: costOf(run).usd, wait: { ms: next.until - now, until: new Date(next.until).toISOString() } };
      case "give up":
        throw runEnded(next.ending);
      case "back off": {
        const message = `The try failed with ${next.failure}, and will be retried.`;
        throw ApplicationFailure.create({ type: next.failure, message, nextRetryDelay: Math.ceil(next.until - now) });
      }
      case "try": {
        const atCeiling = !started && checkCeiling(run, readLiveCost(place.dir, run));
        if (atCeiling) throw runEnded(atCeiling);
        const wait = started ? null : await waitForHostCeiling(place, run);
        if (wait) return { costUsd: costOf(run).usd, wait };
        if (!started && turnsOf(run, role.name).every(({ epoch }) => epoch !== next.epoch))
          await probeModels(place, run);
        await place.host.record(place.dir, await tryTurn(place, run, round, role, next));
      }
    }
  }
}

/** A try that has begun is seen to its end, whatever has been spent or signalled since. */
async function startedTry({ dir }: Workplace, run: RunRecord, role: string, round: number): Promise<Try | undefined> {
  const files = jobFiles(dir.job(turnName({ round, role, try: turnsOf(run, role, round).length + 1 })));
  if (!(await exists(files.owner))) return undefined;
  return (await readJsonIfWhole(files.attempt, trySchema)) ?? tryOf(run, role, round);
}

async function tryTurn(
  place: Workplace,
  run: RunRecord,
  round: number,
  role: Role,
  attempt: Try,
): Promise<StepOf<"turn">> {
  const { agent, epoch, heard, waited } = attempt;
  const key = { round, role: agent.role, try: attempt.number };
  const jobDir = place.dir.job(turnName(key));
  const exit = await runSandboxed(place, turnName(key), () => prepareJob(place, run, round, role, attempt, jobDir));

  const { secrets } = place;
  const { report, failed } = await readTry({ jobDir, tool: agent.tool, exit, settings: run.plan.settings, secrets });
  // The next story is to find that out before it pays for anything.
  if (isRefusal(failed?.failure))
    await provenModelOf(place, agent).then(
      (proven) => proven.forget(),
      () => {},
    );
  const raw = await readWrittenHandoff(join(jobDir, "handoff", handoffFileName(round, agent.role)));
  // A handoff is quoted in the PR, in comments and in Temporal's history.
  const written = "text" in raw ? { text: await masked(raw.text, secrets) } : raw;
  const transcripts = join(place.dir.agentHome(agent.role), ENGINES[agent.tool].stateFolder);
  await scrubFolders([join(jobDir, "handoff"), ...(exit.redacted ? [transcripts] : [])], secrets);

  // A turn that died after writing a valid handoff has done its work, unless a limit cut that work short.
  const worthJudging = !failed || ("text" in written && !CUT_SHORT_BY_LIMIT.includes(failed.failure));
  const judged = worthJudging ? await role.accept(run, written, attempt) : failed;
  const outcome = failed && !(judged.kind === "done" && judged.handoff?.status) ? failed : judged;
  if (outcome.kind === "done" && "text" in written) await place.dir.writeHandoff(round, agent.role, written.text);

  // A session in which the model never answered holds only a prompt, and the next try would send that again.
  const session = (report.active && report.sessionId) || attempt.session?.id;
  const sessionId = session && !(failed && endsSession(failed.failure)) ? session : null;
  const usage = readJobUsage(place.dir, turnName(key));
  return {
    kind: "turn",
    at: exit.at,
    ...key,
    epoch,
    tool: agent.tool,
    model: agent.model,
    answeredBy: exit.answeredBy,
    heard,
    waited,
    seconds: exit.seconds,
    sessionId,
    // A turn that version 0.1.0 started had no meter.
    ...(report.active && !(await exists(place.dir.usageFile)) ? { costUsd: null } : usage),
    ...(exit.blocked.length > 0 && { blocked: exit.blocked }),
    outcome,
  };
}

async function prepareJob(
  place: Workplace,
  run: RunRecord,
  round: number,
  role: Role,
  attempt: Try,
  jobDir: string,
): Promise<JobOrder> {
  const { agent } = attempt;
  // A session keeps the images that it was started with.
  const stored = await readImages(place.dir);
  const images = attempt.session ? [] : stored;
  const command = await agentCommand(place, basename(jobDir), agent, {
    sessionId: attempt.session?.id ?? null,
    images: images.map(({ name }) => `${INSIDE.context}/${IMAGES}/${name}`),
  });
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
    await writeFile(path, redact(text, place.secrets));
  }
  if (stored.length > 0) await cp(place.dir.file(IMAGES), join(jobDir, "context", IMAGES), { recursive: true });
  const names = images.map(({ name }) => name).join(", ");
  const text = redact(
    names ? `${prompt}\n\n${render("images", { names, folder: `${INSIDE.context}/${IMAGES}` })}` : prompt,
    place.secrets,
  );
  const input = images.length > 0 ? ENGINES[agent.tool].inputWithImages?.(text, images) : undefined;
  await writeFile(jobFiles(jobDir).input, input ?? text);
  await replaceFile(jobFiles(jobDir).attempt, toJson(attempt));
  return {
    ...command,
    env: {
      ...command.env,
      STORY_ROLE: agent.role,
      STORY_ROUND: String(round),
      STORY_HANDOFF: `${INSIDE.handoff}/${handoffFileName(round, agent.role)}`,
    },
    mounts: [...workspace, ...own],
    services: role.services,
    timeoutSeconds: role.timeoutSeconds,
    agent: { tool: agent.tool, silenceSeconds: run.plan.settings.silenceTimeout },
    logBytes: LOG_BYTES,
  };
}
