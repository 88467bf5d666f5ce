import { watchesIssues } from "../../config/rules/host-config.js";
import { ForgeHttp } from "../../forges/http.js";
import { allMirrors, writeMemory } from "../../run/store/tracker-sync-file.js";
import { issueQueue } from "../issues/queue.js";
import { labQueue } from "../lab/offers.js";
import { Lithos } from "../lithos/client.js";
import { lithosQueue } from "../lithos/queue.js";
import { byPriority } from "../rules/admission.js";
import type { Mirror } from "../rules/sync-state.js";
import { Herald } from "../sync/notifier.js";
import { Feed } from "./feed.js";
import { type DaemonContext, Intake } from "./intake.js";

/** Lithos's events can come many times a second, and a forge counts its requests. */
const FORGE_REST_MS = 10_000;
const MAX_TOUCHED = 10_000;

/** The daemon's work: each pass finds the ready stories, and starts those that the caps have room for. */
export class Dispatcher {
  private readonly lithos: Lithos | undefined;
  private readonly feeds: Feed[];
  private readonly herald: Herald;
  private readonly intake: Intake;
  /** The tasks that events have named since the last pass. */
  private touched: Set<string> | "all" = new Set();
  /** Each story's gates, as they were when its mirror was last woken. */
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
        const lab = agent ? [labQueue({ project, repo, agent, notify }, env, http)] : [];
        if (!watchesIssues(own, lithos !== null)) return lab;
        memory.sightings[project] ??= {};
        return [...lab, issueQueue({ project, repo, routes, sightings: memory.sightings[project] }, env, http)];
      })
      .map((queue) => new Feed(queue, Math.min(pollMs / 2, FORGE_REST_MS), context));
    this.feeds = [...(this.lithos ? [new Feed(lithosQueue(this.lithos, routes), 0, context)] : []), ...forges];
    this.herald = new Herald(log, { home: context.home, config: notifications, env, remember: () => this.remember() });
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
    const mirrors = await allMirrors(home);
    await this.wakeTouched(mirrors);
    this.herald.announce(mirrors, memory.notified);

    const inHand = new Set(mirrors.map(({ taskId }) => taskId));
    const found = await Promise.all(
      this.feeds.map(async (feed) => (await feed.offers()).map((offer) => ({ ...offer, queue: feed.queue }))),
    );
    const ready = found.flat().filter(({ taskId }) => !inHand.has(taskId));
    await this.intake.admit(mirrors, ready.sort(byPriority), () => this.remember());
    await this.remember();
    return `in hand: ${mirrors.length}; ready: ${ready.length}`;
  }

  async close(): Promise<void> {
    await Promise.all([this.lithos?.close(), this.remember()]);
  }

  /** A gate can be answered before its mirror has recorded it, so a new one counts as touched. So does a story at first sight. */
  private async wakeTouched(mirrors: readonly Mirror[]): Promise<void> {
    const { touched } = this;
    this.touched = new Set();
    const gates = new Map<string, string>();
    try {
      for (const mirror of mirrors) {
        const ids = [mirror.taskId, mirror.gates.human ?? [], mirror.gates.pr ?? []].flat();
        const before = this.gates.get(mirror.taskId);
        if (before === undefined) await this.intake.adopt(mirror);
        if (touched === "all" || before !== ids.join() || ids.some((id) => touched.has(id)))
          await this.context.wakeMirror(mirror, before === undefined && mirror.route !== null);
        gates.set(mirror.taskId, ids.join());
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
