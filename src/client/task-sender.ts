import { basename } from "node:path";
import { Home } from "../host/home.js";
import type { Environment } from "../lib/environment.js";
import { secretsIn } from "../lib/secrets.js";
import { withoutSecrets } from "../run/known-secrets.js";
import type { Plan, StoryRequest } from "../run/rules/plan.js";
import { repairReports } from "../run/store/reports.js";
import { RunDir } from "../run/store/run-dir.js";
import { TaskDir } from "../run/store/task-dir.js";
import { readMirror } from "../run/store/tracker-sync-file.js";
import { mirrorRefOf, type TaskRef } from "../workflows/contract.js";
import { ActivityFeed } from "./activity.js";
import { Backend, type Errand, type Subject } from "./backend.js";
import { type Order, orderFor, rehearse, UNPAUSE } from "./commands.js";
import { StoryHandle } from "./handle.js";
import type { RunSnapshot } from "./report.js";
import { namedVariables, passedBy } from "./request.js";
import { takeUp } from "./tracker-sync.js";

export const UNSERVED = 'No worker is serving this host. It waits for "story-develop worker" to be started here.';

export interface Sending extends Errand {
  /** For a task that has no run to tell it. */
  subject?: Subject;
  /** The run that there is now is not the one to follow. */
  replacesRun?: boolean;
  ask?: string;
}

/** Takes a client's errands to a task's workflow, and hands back a way to follow it. */
export class Courier {
  readonly home: Home;
  readonly backend: Backend;

  constructor(
    readonly env: Environment,
    readonly notify: (message: string) => void,
    keepsCredentials = false,
  ) {
    this.home = Home.of(env);
    this.backend = new Backend(this.home, env, notify, keepsCredentials);
  }

  /** Throws, and sends nothing, if the run would ignore it. */
  async order(run: RunSnapshot, order: Order, how: Errand = {}): Promise<StoryHandle> {
    rehearse(run, order);
    return this.send(taskDirOf(run), run, { order, ...how });
  }

  /** Starts a new run for a request, in place of any that its story has. */
  async start(taskDir: TaskDir, before: RunSnapshot | undefined, request: StoryRequest): Promise<StoryHandle> {
    // A run that gave way to one that was then refused has had its answer already.
    const order = before && before.phase !== "superseded" ? orderFor(before, "redevelop") : undefined;
    await taskDir.writeRequest(request);
    return this.send(taskDir, before, {
      order,
      subject: subjectFor(request),
      replacesRun: true,
      ifOpen: order ? undefined : UNPAUSE,
    });
  }

  async replay(run: RunSnapshot): Promise<StoryHandle> {
    await repairReports(new RunDir(run.dir), run.record);
    return new StoryHandle(run.record.plan.taskId, run);
  }

  async send(taskDir: TaskDir, before: RunSnapshot | undefined, sending: Sending): Promise<StoryHandle> {
    const { subject = subjectOf(before?.record.plan as Plan), replacesRun = false, ask, ...given } = sending;
    // The handle looks for the order as the run will record it.
    const errand = { ...given, order: given.order && (await withoutSecrets(given.order, this.env)) };
    const taskId = basename(taskDir.path);
    const request = subject.workflow === "story" ? await taskDir.readRequest().catch(() => undefined) : undefined;
    const mirrored = request?.tracker ? true : undefined;
    if (mirrored) await this.backend.requireOwn(taskId);
    if (request && !errand.cancel && (errand.order || replacesRun)) await takeUp(this, taskDir, request, errand.order);
    const task = { taskId, taskDir: taskDir.path, host: await this.home.hostName(), ask, mirrored };
    const { served, wasOpen } = await this.backend.send(task, subject, errand);
    if (mirrored) await this.wakeMirror(task, subject, errand.attaching ?? false);
    if (!served) this.notify(UNSERVED);
    const live = {
      backend: this.backend,
      task,
      subject,
      errand,
      replacesRun,
      served,
      notify: this.notify,
      wakeMirror: () => this.wakeMirror(task, subject, true),
      joined: wasOpen && ask !== undefined,
    };
    return new StoryHandle(task.taskId, before, { ...live, feed: await this.feedFor(task.taskId) });
  }

  /** Starts a story's mirror unless it is open, and has it look. One that is `attaching` keeps the credentials it has. */
  async wakeMirror(task: TaskRef, subject: Omit<Subject, "workflow">, attaching: boolean): Promise<void> {
    const mirror = await readMirror(this.home, task.taskId);
    if (!mirror) return;
    const source = { tracker: mirror.tracker, project: mirror.project, route: mirror.route };
    const about = { ...subject, workflow: "mirror" as const, source };
    await this.backend.send(mirrorRefOf(task), about, { wake: true, attaching });
  }

  async feedFor(taskId: string): Promise<ActivityFeed> {
    return new ActivityFeed([...secretsIn(this.env), ...secretsIn((await this.home.readCredentials(taskId)) ?? {})]);
  }
}

function subjectFor(request: StoryRequest): Subject {
  return { workflow: "story", title: request.story.title, repo: request.repo, passEnv: passedBy(request) };
}

export function taskDirOf(run: RunSnapshot): TaskDir {
  return new TaskDir(new RunDir(run.dir).taskPath);
}

function subjectOf({ job, story, repo, settings }: Plan): Subject {
  const title = job ? `${job.kind} of ${job.headRef}` : story.title;
  return { workflow: job ? "pr" : "story", title, repo, passEnv: namedVariables(settings) };
}
