import { resolve } from "node:path";
import { reachForge } from "../forges/remote.js";
import { Checkout } from "../git/checkout.js";
import { InputError } from "../lib/errors.js";
import { findPullRequest, requirePushable } from "../pull-requests/find-change.js";
import { parsePrTarget } from "../pull-requests/rules/job.js";
import { isOver, type Watch } from "../pull-requests/rules/watch.js";
import { afterGoAhead } from "../pull-requests/rules/watch-decisions.js";
import { readStackEntry } from "../pull-requests/stacks/entries.js";
import { listWatches, readWatch, requireWatch, writeWatchRequest } from "../pull-requests/watch-file.js";
import { makeWatchId } from "../run/rules/identity.js";
import { toWorkflowId } from "../workflows/contract.js";
import type { WorkflowRequest } from "./backend.js";
import { type JobOptions, readLayers } from "./job-request.js";
import { listPassedVariables, type SettingsOptions, withEarlierFlags } from "./request.js";
import { listRuns } from "./run-index.js";
import type { WorkflowSender } from "./task-sender.js";

export interface WatchReport {
  workflow_id: string;
  repo: string;
  pr_number: number;
  pr_url: string;
  state: Watch["state"];
  /** Why it needs a person, if it does. */
  reason: string | null;
  detail: string;
  /** Paid fixes since a person last pushed. */
  fixes: number;
}

function toWatchReport(id: string, { repo, number, url, state, detail, needsHuman, spent }: Watch): WatchReport {
  const reason = state === "needs_human" ? (needsHuman?.reason ?? null) : null;
  return { workflow_id: toWorkflowId(id), repo, pr_number: number, pr_url: url, state, reason, detail, fixes: spent };
}

/** Starts, stops and lists the watchers of pull requests. */
export class WatchClient {
  constructor(protected readonly sender: WorkflowSender) {}

  /** Starts watching a PR. One that is watched already gets this command's credentials and settings, and a new budget. */
  async watch(options: SettingsOptions & Pick<JobOptions, "target" | "repo" | "story">): Promise<WatchReport> {
    const { home, env } = this.sender;
    const { checkout, target, id } = await this.identifyWatch(options);
    const { ref, forge } = await reachForge(checkout, env, { url: target.url });
    const pr = await findPullRequest(forge, ref, { ...target, expected: null });
    // The watcher reopens a stacked PR that the forge has closed, and replaces one that was merged into a dead end.
    const stacked = await readStackEntry(home, checkout.path, pr.head.branch);
    const mayBeRepaired =
      stacked?.pr?.number === pr.number && stacked.parents.length > 0 && pr.base.branch !== stacked.trunk;
    if (!mayBeRepaired) requirePushable(pr);
    const delivered = (await listRuns(home, () => {})).find(
      ({ kind, pr_url }) => kind === "story" && pr_url === pr.url,
    );
    const { story, layers } = await readLayers({ ...options, story: options.story ?? delivered?.run_id }, this.sender);
    const known = await readWatch(home, id);
    const request = {
      repo: checkout.path,
      number: pr.number,
      url: pr.url,
      story: story ?? known?.story ?? null,
      layers,
    };
    await writeWatchRequest(home, id, withEarlierFlags({ ...request, gate: null }, known ?? { layers: [] }));
    return this.goAhead(id, await requireWatch(home, id));
  }

  /** Gives a watcher that is waiting for a person a new budget. Null if the PR has no such watcher. */
  async resumeWatch(url: string): Promise<WatchReport | null> {
    const waiting = [...(await listWatches(this.sender.home))].find(
      ([, watch]) => watch.url === url && watch.state === "needs_human",
    );
    return waiting ? this.goAhead(...waiting) : null;
  }

  private async goAhead(id: string, watch: Watch): Promise<WatchReport> {
    await this.sendToWatcher(id, watch, listPassedVariables(watch), { command: { name: "resume", argument: {} } });
    return toWatchReport(id, { ...watch, ...afterGoAhead(watch) });
  }

  /** Stops watching a PR, and cancels any job that its watcher is running. */
  async unwatch(options: Pick<JobOptions, "target" | "repo">): Promise<WatchReport> {
    const { home, backend } = this.sender;
    const { checkout, target, id } = await this.identifyWatch(options);
    const before = await readWatch(home, id);
    if (!before) throw new InputError(`#${target.number} of ${checkout.path} is not watched.`);
    // Only the workflow records its end, so one that Temporal has lost is started in order to be cancelled.
    await this.sendToWatcher(id, before, null, { cancel: isOver(before.state) ? "if open" : "always" });
    await backend.workflows?.closed(id, new AbortController().signal);
    return toWatchReport(id, await requireWatch(home, id));
  }

  /** Sends a request to a PR's watcher, and starts its workflow if need be. */
  private async sendToWatcher(
    id: string,
    watch: Watch,
    passEnv: string[] | null,
    request: WorkflowRequest,
  ): Promise<void> {
    const { home, backend } = this.sender;
    const task = { taskId: id, taskDir: home.watches, host: await home.hostName() };
    await backend.send(
      task,
      { workflow: "watch", title: `Watches #${watch.number}`, repo: watch.repo, passEnv },
      request,
    );
  }

  /** Every PR that is or was watched. It needs no server. */
  async watches(): Promise<WatchReport[]> {
    const { home, backend, notify } = this.sender;
    const reports = [...(await listWatches(home))].map(([id, watch]) => toWatchReport(id, watch));
    const live = reports.find(({ state }) => !isOver(state));
    if (live && (await backend.health()) !== "running")
      notify(
        `The service is down, so no PR is being watched. To start it: story-develop watch ${live.pr_number} --repo ${live.repo}`,
      );
    return reports;
  }

  private async identifyWatch(options: Pick<JobOptions, "target" | "repo">) {
    const target = parsePrTarget(options.target);
    const checkout = await Checkout.find(resolve(options.repo), this.sender.env);
    return { checkout, target, id: makeWatchId(checkout.path, target.number) };
  }
}
