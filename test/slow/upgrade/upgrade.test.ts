// Each earlier release is built from its commit and starts real work, which this version then has to finish.
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { test } from "vitest";
import { FORGES, hostedRepo } from "../../support/hosted.js";
import { eventually } from "../../support/http.js";
import { historyOf, hold, ONE_REVIEWER, prompted, triesOf, untilState } from "../../support/operator.js";
import { lacks, ROOT } from "../../support/programs.js";
import { RELEASED } from "../../support/released.js";
import { approving, coderDone, findings } from "../../support/script.js";
import { createWorld, readJson } from "../../support/world.js";

const EARLIER = Object.keys(RELEASED).filter((version) => version !== readJson(ROOT, "package.json").version);

/** Gives the path of a release's command. It needs the repository's history, and is built once. */
async function buildRelease(version) {
  const folder = join(ROOT, ".cache/releases", version);
  if (!existsSync(folder)) {
    const draft = `${folder}.draft`;
    rmSync(draft, { recursive: true, force: true });
    mkdirSync(draft, { recursive: true });
    await execa("git", ["archive", "--output", join(draft, "source.tar"), RELEASED[version].commit], { cwd: ROOT });
    await execa("tar", ["-xf", "source.tar"], { cwd: draft });
    await execa("npm", ["ci", "--prefer-offline"], { cwd: draft });
    renameSync(draft, folder);
  }
  return join(folder, "bin/story-develop.js");
}

const startOf = ({ events }) => events[0].workflowExecutionStartedEventAttributes;
const activitiesIn = ({ events }) =>
  events.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? []);

test.skipIf(lacks("bwrap", "temporal")).for(EARLIER)(
  "a run that %s left at a human gate is delivered, its running turn is adopted, and its watcher goes on",
  async (version, { expect, onTestFinished }) => {
    const [oldCommand, github] = await Promise.all([buildRelease(version), FORGES.GitHub()]);
    const world = await createWorld({ env: github.env, watcher: "poll_interval_seconds = 2" });
    onTestFinished(() => Promise.all([world.close(), github.close()]));
    async function runWithOldVersion(repo, ...flags) {
      const args = [oldCommand, "run", world.story(), "--repo", repo.checkout, ...ONE_REVIEWER, ...flags, "--json"];
      const { stdout } = await execa(process.execPath, args, { env: world.env, extendEnv: false, reject: false });
      return JSON.parse(stdout);
    }
    const files = { ".story-develop.yml": "develop_test_command: 'true'\n" };
    const watchedRepo = await hostedRepo(world, github, files);
    const parkedRepo = await hostedRepo(world, github, files);
    const workingRepo = await hostedRepo(world, github, files);

    world.script(approving());
    const watched = await runWithOldVersion(watchedRepo);
    world.script(({ role }) => (role === "coder" ? `touch file\n${coderDone()}` : findings({})));
    const parked = await runWithOldVersion(parkedRepo, "--max-rounds", "1");
    const turn = hold(world, approving());
    const working = await runWithOldVersion(workingRepo, "--detach");
    await turn.reached();
    expect([watched.develop_status, parked.develop_status]).toEqual(["approved", "max_rounds"]);
    const [{ workflow_id: watcherId }] = (await world.json(["watch"])).json;
    const [parkedHistory, oldWorker] = [await historyOf(world, parked.workflow_id), world.service().worker.pid];
    expect(activitiesIn(await historyOf(world, watcherId))).toContain(version === "0.1.0" ? "pollPr" : "readWatchedPr");

    const delivered = await world.json(["deliver", parked.run_id]);
    expect(delivered, delivered.stderr).toMatchObject({ exitCode: 0, json: { branch: parked.branch, pr_number: 1 } });
    expect(world.service().worker.pid).not.toBe(oldWorker);
    // It is the workflow that the old version started, and not a new one on the same directory.
    expect(startOf(await historyOf(world, parked.workflow_id))).toEqual(startOf(parkedHistory));

    turn.release();
    await untilState(working.run_dir, ({ phase }) => phase === "delivered");
    expect([prompted(world), triesOf(working.run_dir, "coder")]).toEqual([["coder 1", "security 1"], ["done"]]);

    const moved = watchedRepo.push("main", { "other.txt": "other\n" });
    await eventually(
      () => watchedRepo.git("merge-base", watchedRepo.head(watched.branch), moved) === moved,
      "the update",
    );
    expect(activitiesIn(await historyOf(world, watcherId))).toContain("readWatchedPr");
    await watchedRepo.merge(1);
    await eventually(
      async () =>
        (await world.json(["watch"])).json.find(({ workflow_id }) => workflow_id === watcherId).state === "merged",
      "the watcher to see the merge",
    );
  },
);
