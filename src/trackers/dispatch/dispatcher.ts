import { watchesIssues } from "../../config/rules/host-config.js";
import { ForgeHttp } from "../../forges/http.js";
import { listSyncStates, writeMemory } from "../../run/store/tracker-sync-file.js";
import { issueQueue } from "../issues/queue.js";
import { createLabOffers } from "../lab/offers.js";
import { Lithos } from "../lithos/client.js";
import { lithosQueue } from "../lithos/queue.js";
import { byPriority } from "../rules/admission.js";
import type { SyncState } from "../rules/sync-state.js";
import { Notifier } from "../sync/notifier.js";
import { Feed } from "./feed.js";
import { type DaemonContext, Intake } from "./intake.js";

/** Lithos's events can come many times a second, and a forge counts its requests. */
const FORGE_REST_MS = 10_000;
const MAX_TOUCHED = 10_000;

/** The daemon's work: each pass finds the ready stories, and starts those that the caps have room for. */
export class Dispatcher {
  private readonly lithos: Lithos | undefined;
  private readonly feeds: Feed[];
  private readonly notifier: Notifier;
  private readonly intake: Intake;
  /** The tasks that events have named since the last pass. */
  private touched: Set<string> | "all" = new Set();
  /** Each story's gates, as they were when its sync workflow was last woken. */
  private gates = new Map<string, string>();
  private stored = "";

  constructor(private readonly context: DaemonContext) {
    const { config, env, memory, log, pollMs } = context;
    const { lithos, routes, projects, notifications } = config;
    this.lithos = lithos ? new Lithos(lithos.url, lithos.agent) : undefined;
    const http = new ForgeHttp();
    const forges = Object.entries(projects)
      .flatMap(([project, own]) => {
        const { repo, lab_agent: agent } = own;
        const notify = (message: string) => this.intake.notice(project, message);
        const lab = agent ? [createLabOffers({ project, repo, agent, notify }, env, http)] : [];
        if (!watchesIssues(own, lithos !== null)) return lab;
        memory.sightings[project] ??= {};
        return [...lab, issueQueue({ project, repo, routes, sightings: memory.sightings[project] }, env, http)];
      })
      .map((queue) => new Feed(queue, Math.min(pollMs / 2, FORGE_REST_MS), context));
    this.feeds = [...(this.lithos ? [new Feed(lithosQueue(this.lithos, routes), 0, context)] : []), ...forges];
    this.notifier = new Notifier(log, {
      home: context.home,
      config: notifications,
      env,
      remember: () => this.remember(),
    });
    this.intake = new Intake(context, this.lithos);
  }

  get trackers(): string[] {
    return this.feeds.map(({ queue }) => queue.name);
  }

  /** Notes what an event was about. With no task, anything may have changed. */
  touch(taskId?: string): void {
    if (taskId === undefined || this.touched === "all" || this.touched.size > MAX_TOUCHED) this.touched = "all";
    else this.touched.add(taskId);
  }

  async pass(): Promise<string> {
    const { home, memory } = this.context;
    const syncStates = await listSyncStates(home);
    await this.wakeTouched(syncStates);
    this.notifier.announce(syncStates, memory.notified);

    const inHand = new Set(syncStates.map(({ taskId }) => taskId));
    const found = await Promise.all(
      this.feeds.map(async (feed) => (await feed.offers()).map((offer) => ({ ...offer, queue: feed.queue }))),
    );
    const ready = found.flat().filter(({ taskId }) => !inHand.has(taskId));
    await this.intake.admit(syncStates, ready.sort(byPriority), () => this.remember());
    await this.remember();
    return `in hand: ${syncStates.length}; ready: ${ready.length}`;
  }

  async close(): Promise<void> {
    await Promise.all([this.lithos?.close(), this.remember()]);
  }

  /** A gate can be answered before its sync workflow has recorded it, so a new one counts as touched. So does a story at first sight. */
  private async wakeTouched(syncStates: readonly SyncState[]): Promise<void> {
    const { touched } = this;
    this.touched = new Set();
    const gates = new Map<string, string>();
    try {
      for (const syncState of syncStates) {
        const ids = [syncState.taskId, syncState.gates.human ?? [], syncState.gates.pr ?? []].flat();
        const before = this.gates.get(syncState.taskId);
        if (before === undefined) await this.intake.adopt(syncState);
        if (touched === "all" || before !== ids.join() || ids.some((id) => touched.has(id)))
          await this.context.wakeTrackerSync(syncState, before === undefined && syncState.route !== null);
        gates.set(syncState.taskId, ids.join());
      }
    } catch (error) {
      this.touch();
      throw error;
    }
    this.gates = gates;
  }

  private async remember(): Promise<void> {
    const { home, memory } = this.context;
    const now = JSON.stringify(memory);
    if (now !== this.stored) await writeMemory(home, memory);
    this.stored = now;
  }
}
