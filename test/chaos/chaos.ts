// Takes stories to their PRs while killing parts of the product at random points, and checks what each ends with.
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Docker from "dockerode";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { isRunning } from "../../src/adapters/host/processes.js";
import { keepersOf, namesIn } from "../support/operator.js";
import { descendantsOf, processesWith, signalAll, withDescendants } from "../support/processes.js";
import { coderDone, findings, lgtm } from "../support/script.js";
import { createWorld, readJson } from "../support/world.js";

const SETTINGS = `develop_check_commands:
  format: sed -i s/draft/final/ notes.txt
  test: sleep 0.3 && grep final notes.txt
develop_check_states: { proof: "off" }
`;
const TREE = ["one.txt:1", "two.txt:2", "notes.txt:final"];
const TURNS = ["1", "2"].flatMap((round) => ["coder", "correctness", "security"].map((role) => `${role} ${round}`));
/** Jobs begun and steps recorded, in a story that nothing disturbs, before its delivery. */
const MILESTONES = 26;
const TARGETS = ["worker", "worker", "server", "server", "sandbox", "keeper", "everything"];
const FINISHED = "the turn's work is finished";

function answers({ role, round }) {
  const edit = round === 1 ? "echo 1 > one.txt; sleep 0.5; echo draft > notes.txt" : "echo 2 > two.txt; sleep 0.5";
  const review = role === "correctness" && round === 1 ? findings({}) : lgtm();
  return `${role === "coder" ? `${edit}\n${coderDone()}` : `sleep 0.5\n${review}`} && echo "${FINISHED}"`;
}

/** `dockerHost` chooses Docker over bubblewrap. `patient` keeps the product's real delays before a retry. */
export async function chaos({ gitea, dockerHost, seed, kills, killsPerStory = 5, patient = false, log = () => {} }) {
  const generator = xoroshiro128plus(seed);
  const below = (limit) => uniformInt(generator, 0, limit - 1);
  const world = await createWorld({
    label: "chaos",
    env: { ...gitea.env, ...(dockerHost && { DOCKER_HOST: dockerHost }) },
    patient,
  });
  const docker = dockerHost && new Docker({ socketPath: dockerHost.slice("unix://".length) });
  const figures = { stories: 0, reruns: 0, kills: [] };
  try {
    while (figures.kills.length < kills) {
      const count = Math.min(killsPerStory, kills - figures.kills.length);
      // Delivery is short, so one kill in every other story is aimed at it.
      const points = Array.from({ length: count }, (_, index) =>
        index === 0 && figures.stories % 2 === 0 ? Infinity : below(MILESTONES),
      );
      const plan = points
        .sort((a, b) => a - b)
        .map((after) => ({ after, delayMs: below(600), target: TARGETS[below(TARGETS.length)] }));
      await new Story({ world, gitea, docker, figures, log }).develop(plan);
      figures.stories++;
    }
    await world.cli(["stop"]);
    assert.deepEqual(processesWith(world.root), [], "nothing is left running");
  } catch (error) {
    await world.close({ keep: true });
    throw new Error(`Seed ${seed} failed. Its files are in ${world.root}.`, { cause: error });
  }
  await world.close();
  return figures;
}

class Story {
  constructor(parts) {
    Object.assign(this, parts);
    this.runs = join(parts.world.env.STORY_DEVELOP_HOME, "runs");
    this.earlier = namesIn(this.runs);
    /** The turns whose sandbox was killed, once for each time. */
    this.cutOff = [];
  }

  get runDir() {
    const task = namesIn(this.runs).find((name) => !this.earlier.includes(name));
    const run = task && namesIn(join(this.runs, task)).find((name) => /^[0-9a-f]{8}$/.test(name));
    return run ? join(this.runs, task, run) : join(this.runs, "none yet");
  }

  get progress() {
    return ["jobs", "steps"].flatMap((folder) =>
      namesIn(join(this.runDir, folder)).filter((name) => !name.endsWith(".tmp")),
    );
  }

  get stage() {
    return namesIn(this.runDir).includes("state.json")
      ? (readJson(this.runDir, "state.json").stage ?? "closing").split(" ")[0]
      : "preparing";
  }

  async develop(plan) {
    const { world, gitea } = this;
    const [story, repo] = [world.story(), world.repo({ ".story-develop.yml": SETTINGS })];
    const hosted = await gitea.host(world, repo);
    world.script(answers);
    const args = ["run", story, "--repo", repo, "--json", ...(this.docker ? ["--image", "story-test"] : [])];
    const finished = this.runToTheEnd(args).finally(() => {
      this.over = true;
    });
    const [report] = await Promise.all([finished, this.disturb(plan), this.timeStandstills()]);
    await this.verify(report, repo, hosted);
  }

  /** As an operator would, it runs the same command again if that was killed, or if the run stopped for the host's sake. */
  async runToTheEnd(args) {
    for (;;) {
      this.command = this.world.cli(args, { timeout: 300_000 });
      const { exitCode, signal, stdout, stderr } = await this.command;
      if (exitCode === 0) return JSON.parse(stdout);
      if (signal === "SIGKILL") continue;
      assert.match(stdout, /failed with oom_or_spawn/, `the command ended with ${exitCode ?? signal}:\n${stderr}`);
      this.figures.reruns++;
    }
  }

  async until(reached) {
    while (!this.over && !(await reached())) await sleep(20);
  }

  async disturb(plan) {
    for (const { after, delayMs, target } of plan) {
      await this.until(
        async () => (this.progress.length >= after || this.stage === "delivering") && (await this.serviceIsUp()),
      );
      await sleep(delayMs);
      // A sandbox can only be killed while there is one.
      const needsJob = target === "sandbox" || target === "keeper";
      if (needsJob)
        await this.until(
          async () => (await keepersOf(this.runDir)).length > 0 || /delivering|closing/.test(this.stage),
        );
      if (this.over) return;
      const kill = { stage: this.stage, target: await this.kill(target), seconds: 0 };
      this.latestKill = kill;
      this.figures.kills.push(kill);
      this.log(kill);
      const before = this.progress;
      await this.until(() => this.progress.some((name) => !before.includes(name)));
    }
  }

  /** Charges each kill with the longest stretch after it in which no job began and no step was recorded. */
  async timeStandstills() {
    let [seen, since] = ["", Date.now()];
    await this.until(() => {
      const now = this.progress.join();
      if (this.latestKill) this.latestKill.seconds = Math.max(this.latestKill.seconds, (Date.now() - since) / 1000);
      if (now !== seen || !this.latestKill) [seen, since] = [now, Date.now()];
    });
  }

  async serviceIsUp() {
    const { server, worker } = namesIn(join(this.runs, "../service")).includes("service.json")
      ? this.world.service()
      : {};
    return (await isRunning(server)) && isRunning(worker);
  }

  async kill(wanted) {
    const { server, worker } = this.world.service();
    const keepers = await keepersOf(this.runDir);
    const target = keepers.length === 0 && (wanted === "sandbox" || wanted === "keeper") ? "worker" : wanted;
    const hit = { everything: keepers, sandbox: keepers.slice(0, 1), keeper: keepers.slice(0, 1) }[target] ?? [];
    const pids = {
      worker: () => [worker.pid],
      server: () => [server.pid],
      keeper: () => [hit[0].pid],
      sandbox: () => descendantsOf(hit[0].pid),
      everything: () => withDescendants([this.command.pid, server.pid, worker.pid, ...keepers.map(({ pid }) => pid)]),
    }[target]();
    signalAll(pids, "SIGKILL");
    for (const { job } of hit) this.cutOff.push(job.replace(/^round_0(\d)_turn_(\w+)_try.*/, "$2 $1"));
    if (this.docker && (target === "sandbox" || target === "everything")) {
      for (const { Id, Names } of await this.containers())
        if (hit.some(({ job }) => Names[0].endsWith(job)))
          await this.docker
            .getContainer(Id)
            .kill()
            .catch(() => {});
    }
    return target;
  }

  async containers() {
    const all = this.docker ? await this.docker.listContainers({ all: true }) : [];
    return all.filter(({ Names }) => Names[0].includes(this.runDir.slice(-8)));
  }

  async verify(report, repo, hosted) {
    const { world } = this;
    const pulls = await hosted.pulls();
    assert.deepEqual(
      pulls.map(({ html_url }) => html_url),
      [report.pr_url],
      "there is one PR",
    );
    const git = (...args) => world.git(repo, ...args);
    const head = pulls[0].head.sha;
    const tree = git("diff", "--name-only", `main..${head}`)
      .split("\n")
      .map((path) => `${path}:${git("show", `${head}:${path}`)}`);
    assert.deepEqual(tree.sort(), TREE.toSorted(), "the PR has the right tree");
    assert.deepEqual(
      [report.rounds, git("rev-list", "--count", `main..${head}`)],
      [2, "3"],
      "no round or commit is repeated",
    );
    assert.equal(git("branch", "--list").split("\n").length, 2, "there is one branch");

    for (const turn of TURNS) {
      const asked = world.model.turns.filter(({ role, round }) => `${role} ${round}` === turn);
      const cutOff = this.cutOff.filter((each) => each === turn).length;
      assert.ok(
        asked.length >= 1 && asked.length <= 1 + cutOff,
        `${turn} began ${asked.length} times, and was cut off ${cutOff} times`,
      );
      assert.ok(
        !asked.slice(0, -1).some(({ output }) => output?.includes(FINISHED)),
        `${turn} ran again after it had finished`,
      );
    }
    const coder = world.model.turns.filter(({ role }) => role === "coder");
    assert.equal(
      coder.at(-1).session,
      coder.findLast(({ round }) => round === 1).session,
      "the coder kept its session",
    );
    assert.deepEqual(
      [await keepersOf(report.run_dir), processesWith(report.run_dir), await this.containers()],
      [[], [], []],
      "nothing is left running",
    );
  }
}
