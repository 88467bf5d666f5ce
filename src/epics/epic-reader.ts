import type { Home } from "../host/home.js";
import { InputError } from "../lib/errors.js";
import { readStackEntry } from "../pull-requests/stacks/entries.js";
import { getPhase } from "../run/rules/record.js";
import { EpicDir } from "../run/store/epic-dir.js";
import type { RunDir } from "../run/store/run-dir.js";
import { TaskDir } from "../run/store/task-dir.js";
import { UsageFile } from "../spend/ledger.js";
import { sumUsd, withoutRequestsInFlight } from "../spend/usage.js";
import type { Epic, EpicStory } from "./rules/epic.js";
import { computeEpicStatus, type EpicStatus, type StoryFacts } from "./rules/status.js";

/** Reads where an epic stands, from the state directory alone. Reading it again reads only the steps that are new. */
export class EpicReader {
  readonly dir: EpicDir;
  private usage: UsageFile;
  private readonly runDirs = new Map<string, RunDir>();
  private updatedAt = "";

  constructor(
    private readonly home: Home,
    id: string,
  ) {
    this.dir = new EpicDir(home, id);
    this.usage = new UsageFile(this.dir.usageFile);
  }

  async read(): Promise<EpicStatus> {
    // The state is read first, so that no story is older than an order for it.
    const [stored, epic] = [await this.dir.readState(), await this.dir.read()];
    if (!epic) throw new InputError(`${this.dir.path} has lost its epic.json. Run the epic's folder again.`);
    // Between two commands, a person may have deleted a run that is then made again under the same id.
    if (epic.updatedAt !== this.updatedAt) {
      this.runDirs.clear();
      this.usage = new UsageFile(this.dir.usageFile);
      this.updatedAt = epic.updatedAt;
    }
    const facts: StoryFacts[] = [];
    for (const story of epic.stories) facts.push(await this.readStory(epic, story));
    return computeEpicStatus(epic, stored, facts, sumUsd(withoutRequestsInFlight(this.usage.read(), Date.now())));
  }

  private async readStory({ repo }: Epic, story: EpicStory): Promise<StoryFacts> {
    const taskDir = new TaskDir(story.taskDir);
    const current = await taskDir.currentRun();
    if (current && !this.runDirs.has(current.path)) this.runDirs.set(current.path, current);
    const run = current && (await this.runDirs.get(current.path)?.read());
    if (!run || getPhase(run) === "superseded")
      return { run: undefined, entry: undefined, refusal: await taskDir.readRefusal() };
    const entry = getPhase(run) === "delivered" ? await readStackEntry(this.home, repo, run.plan.branch) : undefined;
    return { run, entry, refusal: undefined };
  }
}
