import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { Checkout } from "../git/checkout.js";
import { readJsonIfWhole, toJson, unlessMissing } from "../host/files.js";
import type { Home } from "../host/home.js";
import { replaceFile } from "../host/replace-file.js";
import { digest } from "../lib/digest.js";
import type { Environment } from "../lib/environment.js";
import { parseSince } from "../lib/since.js";
import { listWatches } from "../pull-requests/watch-file.js";
import { nameRepository } from "./repository.js";
import { computeStats, type PrOutcome, prOutcomeSchema, type StatsReport, summariseRuns } from "./rules/stats.js";
import { listStoryRuns, readJobRuns } from "./story-runs.js";

export interface StatsOptions {
  /** A checkout of the one repository to report on. By default, all of them. */
  repo?: string | undefined;
  /** A length of time, such as 30d, or a date. By default, everything. */
  since?: string | undefined;
}

/** A branch has one outcome, even if its PR was reopened or another took its place. */
function getFileName({ repo, branch }: { repo: string; branch: string }): string {
  return `${digest([repo, branch])}.json`;
}

export function writeOutcome(home: Home, story: { repo: string; branch: string }, outcome: PrOutcome): Promise<void> {
  return replaceFile(join(home.outcomes, getFileName(story)), toJson(outcome));
}

/** Reports how this host's PRs have ended. It reads only files, so it needs no server and no worker. */
export async function readStats(home: Home, env: Environment, options: StatsOptions): Promise<StatsReport> {
  const since = options.since === undefined ? null : parseSince(options.since, "--since");
  const only = options.repo === undefined ? undefined : await nameRepository(await Checkout.find(options.repo, env));
  const outcomes = (await readOutcomes(home, env)).filter(
    ({ repository, endedAt }) => (only ?? repository) === repository && Date.parse(endedAt) >= (since ?? 0),
  );
  return { since: since === null ? null : new Date(since).toISOString(), repositories: computeStats(outcomes) };
}

/** A PR whose watcher saw it end but recorded no outcome, as in version 0.1.0, is summarised from its runs. */
async function readOutcomes(home: Home, env: Environment): Promise<PrOutcome[]> {
  const outcomes = new Map<string, PrOutcome>();
  for (const name of (await unlessMissing(readdir(home.outcomes))) ?? []) {
    const outcome = name.endsWith(".json") && (await readJsonIfWhole(join(home.outcomes, name), prOutcomeSchema));
    if (outcome) outcomes.set(name, outcome);
  }
  const watches = new Map([...(await listWatches(home)).values()].map((watch) => [watch.url, watch]));
  const names = new Map<string, string>();
  for (const story of await listStoryRuns(home)) {
    const { repo } = story;
    const watch = watches.get(story.prUrl ?? "");
    if ((watch?.state !== "merged" && watch?.state !== "closed") || outcomes.has(getFileName(story))) continue;
    const runs = [await story.dir.read(), ...(await readJobRuns(home, repo, watch))];
    const repository = names.get(repo) ?? (await nameRepository(new Checkout(repo, env)).catch(() => repo));
    names.set(repo, repository);
    const times = runs.flatMap(({ steps }) => steps.map(({ at }) => at));
    outcomes.set(getFileName(story), {
      format: 1,
      repository,
      url: watch.url,
      state: watch.state,
      endedAt: times.sort().at(-1) ?? "",
      isUntouched: null,
      comments: null,
      ...summariseRuns(runs),
    });
  }
  return [...outcomes.values()];
}
