import { isAbsolute, relative, resolve } from "node:path";
import { readHostConfig } from "../config/host-file.js";
import type { Layer } from "../config/rules/layer.js";
import { resolveSettings } from "../config/rules/resolve.js";
import { count } from "../config/rules/values.js";
import { parseFlag } from "../evals/request.js";
import { Checkout } from "../git/checkout.js";
import { CommitFiles } from "../git/commit-files.js";
import { findKnownSecrets } from "../git/secret-scanner.js";
import { exists } from "../host/files.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import type { LessonProposal } from "../memory/propose.js";
import { addLesson, forgetLesson, makeLessonId, parseLessonText } from "../memory/rules/changes.js";
import { getState, type Lesson, type LessonReport, toLessonReport } from "../memory/rules/lesson.js";
import { matchesAny, parsePaths } from "../memory/rules/paths.js";
import { type KnownRepository, LessonStore } from "../memory/store.js";
import { listStoryRuns } from "../memory/story-runs.js";
import { parsePrTarget } from "../pull-requests/rules/job.js";
import { readKnownSecrets } from "../run/known-secrets.js";
import { TaskDir } from "../run/store/task-dir.js";
import { buildContinueCommand } from "./commands.js";
import type { StoryHandle } from "./handle.js";
import { readLayers } from "./job-request.js";
import { readSnapshot } from "./report.js";
import { buildFlagsLayer, type SettingsOptions } from "./request.js";
import type { WorkflowSender } from "./task-sender.js";

export interface LessonsOptions extends SettingsOptions {
  /** A checkout of the repository. By default the current folder. */
  repo?: string | undefined;
}

/** A repository's lessons. Only `learn` needs the service. */
export class LessonsClient {
  constructor(private readonly sender: WorkflowSender) {}

  /** The active lessons, oldest first. With `all`, also those that have ended. */
  async list(options: LessonsOptions & { all?: boolean | undefined } = {}): Promise<LessonReport[]> {
    const { store, sync } = await this.open(options);
    await sync();
    const reports = (await store.read()).map((lesson) => toLessonReport(lesson, Date.now()));
    return reports.filter(({ state }) => options.all || state === "active");
  }

  /** Adds a lesson that never expires. Without `paths`, it applies to the whole repository. */
  async add(given: string, options: LessonsOptions & { paths?: string[] | undefined } = {}): Promise<LessonReport> {
    const { env, notify } = this.sender;
    const { checkout, store, sync } = await this.open(options);
    const text = parseLessonText(given);
    const paths = parsePaths(
      (options.paths ?? []).map((path) => (isAbsolute(path) ? relative(checkout.path, path) : path)),
    );
    const [secret] = await findKnownSecrets([given, ...paths].join("\n"), await readKnownSecrets(env));
    if (secret)
      throw new InputError(`The lesson holds ${secret.kind}, and PRs list their lessons. Write it without that.`);
    const head = paths.length > 0 ? await checkout.resolveCommit("HEAD") : undefined;
    const files = head && (await CommitFiles.of(checkout.git, head)).paths;
    for (const path of paths)
      if (files && !matchesAny(path, files)) notify(`note: ${path} matches no file of ${checkout.path} yet.`);
    const id = makeLessonId(store.id, text);
    const lessons = await store.update((stored) => [addLesson(stored, { id, text, paths }, Date.now())]);
    await sync();
    return toLessonReport(requireLesson(lessons, id, store), Date.now());
  }

  /** Removes a lesson, and keeps it from being learned again. Without `repo`, the id may be of any repository. */
  async forget(id: string, options: LessonsOptions = {}): Promise<LessonReport> {
    const { store, sync } = await this.open({ ...options, repo: options.repo ?? (await this.findCheckoutOf(id)) });
    await sync();
    const lessons = await store.update((stored) => {
      const lesson = requireLesson(stored, id, store);
      return getState(lesson, Date.now()) === "forgotten" ? [] : [forgetLesson(lesson, Date.now())];
    });
    await sync();
    return toLessonReport(requireLesson(lessons, id, store), Date.now());
  }

  /** Opens a PR that adds the lessons which `minUses` runs have been given to AGENTS.md. */
  async propose(
    options: LessonsOptions & { minUses?: number | undefined; dryRun?: boolean | undefined } = {},
  ): Promise<LessonProposal> {
    const { DEFAULT_MIN_USES, proposeLessons } = await import("../memory/propose.js");
    const minUses = parseFlag("--min-uses", count(0, 1_000_000), options.minUses) ?? DEFAULT_MIN_USES;
    const { checkout, store, layers, sync } = await this.open(options);
    await sync();
    const proposal = await proposeLessons(
      store,
      checkout,
      { layers, minUses, dryRun: options.dryRun ?? false },
      this.sender.env,
    );
    await sync();
    return proposal;
  }

  /** Does for a story's ended PR what its watcher does. Gives the librarian's run or, as text, why there is none. */
  async learn(pr: string, options: LessonsOptions = {}): Promise<StoryHandle | string> {
    const { home, env } = this.sender;
    const { number, url } = parsePrTarget(pr);
    const { path: repo } = await Checkout.find(resolve(options.repo ?? "."), env);
    const { layers } = await readLayers({ ...options, repo }, this.sender);
    const { readEndedPr } = await import("../memory/ended-pr.js");
    const request = await readEndedPr({ home, env }, { repo, number, url, layers });
    if (typeof request === "string") return request;
    const taskDir = await TaskDir.ensure(home, request.taskId);
    const dir = await taskDir.currentRun();
    const before = dir && (await readSnapshot(dir));
    if (before?.phase === "delivered") return this.sender.replay(before);
    const command = before && buildContinueCommand(before, request);
    return command
      ? this.sender.send(taskDir, before, { command, attaching: !before.result })
      : this.sender.start(taskDir, before, request);
  }

  /** The repositories that this host has lessons or stories of, each with one of its checkouts. */
  async repositories(): Promise<KnownRepository[]> {
    const { home, env } = this.sender;
    const stored = (await LessonStore.all(home)).map(({ repository }) => repository.checkout);
    const byName = new Map<string, KnownRepository>();
    for (const path of new Set([...(await listStoryRuns(home)).map(({ repo }) => repo), ...stored])) {
      const store =
        (await exists(path)) && (await LessonStore.of(home, new Checkout(path, env)).catch(() => undefined));
      if (store) byName.set(store.repository.name, store.repository);
    }
    return [...byName.values()].sort((a, b) => a.name.localeCompare(b.name, "en"));
  }

  private async findCheckoutOf(id: string): Promise<string | undefined> {
    for (const store of await LessonStore.all(this.sender.home)) {
      const { checkout } = store.repository;
      const hasIt = (await store.read().catch(() => [])).some((lesson) => lesson.id === id.trim());
      if (hasIt && (await exists(checkout))) return checkout;
    }
    return undefined;
  }

  private async open({ repo, config, settings }: LessonsOptions) {
    const { home, env, notify } = this.sender;
    const checkout = await Checkout.find(resolve(repo ?? "."), env);
    const layers: Layer[] = [buildFlagsLayer(settings), await readHostConfig(config, env)];
    const { checkpointRemote } = resolveSettings(layers).settings;
    const store = await LessonStore.of(home, checkout);
    const sync = () =>
      store
        .sync(checkpointRemote, env)
        .catch((error: unknown) =>
          notify(`note: the lessons were not exchanged with the other hosts. ${getErrorMessage(error)}`),
        );
    return { checkout, store, layers, sync };
  }
}

function requireLesson(lessons: readonly Lesson[], id: string, { repository }: LessonStore): Lesson {
  const lesson = lessons.find((each) => each.id === id.trim());
  if (lesson) return lesson;
  throw new InputError(`${repository.name} has no lesson "${id}". "story-develop lessons" shows their ids.`);
}
