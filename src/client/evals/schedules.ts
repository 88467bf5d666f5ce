import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { EvalRequest } from "../../evals/rules/plan.js";
import { ScheduleDir, type ScheduleHistory, type Times } from "../../evals/schedule-dir.js";
import { exists, unlessMissing } from "../../host/files.js";
import type { Home } from "../../host/home.js";
import { removeTree } from "../../host/trees.js";
import { InputError } from "../../lib/errors.js";
import { externalTemporal } from "../../service/external.js";
import type { TaskRef } from "../../workflows/contract.js";
import { passedBy } from "../request.js";
import type { WorkflowSender } from "../task-sender.js";
import type { Workflows } from "../temporal.js";

/** One of the two. `every` is such as `30m`, `12h` or `7d`, and `cron` is in this host's time zone. */
export interface When {
  every?: string | undefined;
  cron?: string | undefined;
  /** Fires once straight away, too. */
  now?: boolean | undefined;
}

export interface EvalSchedule {
  name: string;
  schedule_id: string;
  kind: EvalRequest["kind"];
  max_cost_usd: number | null;
  /** Null if Temporal has lost it. */
  next: string | null;
  fired: number;
  running: boolean;
  last: ScheduleHistory["last"] | null;
}

const UNIT_MS = { s: 1000, m: 60_000, h: 3600_000, d: 86_400_000, w: 604_800_000 };

export function parseTimes({ every, cron }: When): Times {
  if ((every === undefined) === (cron === undefined))
    throw new InputError("Say when it fires, with either --every or --cron.");
  if (cron !== undefined) return { cron, timezone: Intl.DateTimeFormat().resolvedOptions().timeZone };
  const [, amount, unit] = /^([1-9]\d{0,4}) ?([smhdw])$/.exec(every?.trim() ?? "") ?? [];
  if (!unit)
    throw new InputError(`--every takes a number and one of s, m, h, d and w, such as 12h, and not "${every}".`);
  return { everyMs: Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS] };
}

/** This host's Temporal Schedules of evals. */
export class Schedules {
  constructor(private readonly sender: WorkflowSender) {}

  async create(name: string, request: EvalRequest, when: When): Promise<EvalSchedule> {
    const { home, env, backend } = this.sender;
    const { dir, id, task } = await this.named(name);
    const [times, workflows] = [parseTimes(when), await backend.reach()];
    const taken = new InputError(`There is a schedule named ${name} already. Delete it first.`);
    if (await workflows.describeSchedule(id)) throw taken;
    const isNew = !(await exists(dir.path));
    await dir.writeRequest(request);
    if (!externalTemporal(env)) await backend.leaveCredentials(task.taskId, passedBy(request));
    const created = await workflows.createSchedule(id, task, times).catch(async (error: unknown) => {
      await Promise.all([isNew && removeTree(dir.path), home.removeCredentials(task.taskId)]);
      throw error;
    });
    if (!created) throw taken;
    await dir.writeTimes(times);
    if (when.now) await workflows.triggerSchedule(id);
    return this.describe(name);
  }

  async list(): Promise<EvalSchedule[]> {
    const names = ((await unlessMissing(readdir(this.sender.home.schedules))) ?? []).sort();
    const found = [];
    for (const name of names) found.push(await this.describe(name));
    return found;
  }

  /** Its reports stay, and a firing that has begun goes on. */
  async delete(name: string): Promise<void> {
    const { home, backend } = this.sender;
    const { dir, id, task } = await this.named(name);
    if (!(await exists(dir.path)))
      throw new InputError(`There is no schedule named ${name}. See: story-develop eval schedule list`);
    await (await backend.reach()).deleteSchedule(id);
    await home.removeCredentials(task.taskId);
    await removeTree(dir.path);
  }

  private async describe(name: string): Promise<EvalSchedule> {
    const { dir, id } = await this.named(name);
    const [{ kind, limits }, history] = await Promise.all([dir.readRequest(), dir.readHistory()]);
    const { next, fired = 0, running = false } = (await (await this.sender.backend.reach()).describeSchedule(id)) ?? {};
    return {
      name,
      schedule_id: id,
      kind,
      max_cost_usd: limits.maxCostUsd,
      next: next?.toISOString() ?? null,
      fired,
      running,
      last: history?.last ?? null,
    };
  }

  private async named(name: string) {
    if (!/^[A-Za-z0-9][\w-]{0,59}$/.test(name))
      throw new InputError("A schedule's name is up to 60 letters, digits, hyphens and underscores.");
    return locateSchedule(this.sender.home, name);
  }
}

async function locateSchedule(home: Home, name: string): Promise<{ dir: ScheduleDir; id: string; task: TaskRef }> {
  const [host, dir] = [await home.hostName(), new ScheduleDir(join(home.schedules, name))];
  return { dir, id: `story-develop.${host}.${name}`, task: { taskId: `schedule-${name}`, taskDir: dir.path, host } };
}

/** For a Temporal server that has lost them. */
export async function recreateSchedules(home: Home, workflows: Workflows): Promise<void> {
  for (const name of (await unlessMissing(readdir(home.schedules))) ?? []) {
    const { dir, id, task } = await locateSchedule(home, name);
    const times = await dir.readTimes();
    if (times) await workflows.createSchedule(id, task, times);
  }
}
