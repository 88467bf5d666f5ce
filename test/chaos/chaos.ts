// Starts stories side by side, and kills parts of the product at random until they have their PRs. No command is run
// between a group's start and its end.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import Docker from "dockerode";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { isRunning } from "../../src/host/processes.js";
import { eventually } from "../support/http.js";
import { listSupervisors } from "../support/operator.js";
import { descendantsOf, processesWith, signalAll } from "../support/processes.js";
import { createWorld } from "../support/world.js";
import { answers, Story } from "./story.js";

const TARGETS = ["worker", "worker", "server", "server", "watchdog", "sandbox", "sandbox", "supervisor", "supervisor"];

/** `dockerHost` chooses Docker over bubblewrap. `patient` keeps the product's real delays before a retry. */
export async function chaos({ gitea, dockerHost, seed, kills, sideBySide = 3, patient = false, log = () => {} }) {
  const generator = xoroshiro128plus(seed);
  const below = (limit) => uniformInt(generator, 0, limit - 1);
  const env = { ...gitea.env, ...(dockerHost && { DOCKER_HOST: dockerHost }) };
  const world = await createWorld({ label: "chaos", env, patient });
  const docker = dockerHost && new Docker({ socketPath: dockerHost.slice("unix://".length) });
  const figures = { stories: 0, kills: [] };
  try {
    while (figures.kills.length < kills) {
      world.script(answers);
      const stories = Array.from({ length: sideBySide }, () => new Story({ world, gitea, docker }, ++figures.stories));
      await Promise.all(stories.map((story) => story.start()));
      const isOver = () => stories.every(({ state }) => state.status);
      const progress = () => stories.reduce((sum, story) => sum + story.progress, 0);
      while (!isOver() && figures.kills.length < kills) {
        await sleep(below(1500));
        const kill = { target: await killOne(world, stories, TARGETS[below(TARGETS.length)], below(1000)) };
        const [killedAt, before] = [Date.now(), progress()];
        await sleep(300);
        await eventually(() => isUp(world), "the service");
        await eventually(() => isOver() || progress() > before, "any progress");
        figures.kills.push({ ...kill, seconds: (Date.now() - killedAt) / 1000 });
        log(kill);
      }
      await eventually(isOver, "the stories to end");
      for (const story of stories) await story.verify();
    }
    const { tokens } = (await world.json(["spend"])).json;
    figures.tokens = { served: world.model.served.output, counted: tokens.output };
    await world.cli(["stop"]);
    assert.deepEqual(processesWith(world.root), [], "nothing is left running");
  } catch (error) {
    await world.close({ keep: true });
    throw new Error(`Seed ${seed} failed. Its files are in ${world.root}.`, { cause: error });
  }
  await world.close();
  return figures;
}

async function isUp(world) {
  const { watchdog, server, worker } = world.service();
  return (await isRunning(watchdog)) && (await isRunning(server)) && isRunning(worker);
}

/** Gives what it killed, which is the worker if there is no job to kill. */
async function killOne(world, stories, target, choice) {
  const jobs = target === "sandbox" || target === "supervisor" ? await findJobs(stories, target) : undefined;
  if (!jobs?.length) {
    const part = jobs ? "worker" : target;
    signalAll([world.service()[part].pid], "SIGKILL");
    return part;
  }
  const { story, job, name, pid } = jobs[choice % jobs.length];
  story.cutOff.push({ name, target });
  signalAll(target === "supervisor" ? [pid] : descendantsOf(pid), "SIGKILL");
  const container = target === "sandbox" && (await story.containers()).find(({ Names }) => Names[0].endsWith(job));
  if (container)
    await story.docker
      .getContainer(container.Id)
      .kill()
      .catch(() => {});
  return target;
}

/** The retry table takes a sandbox that is killed twice for one that has run out of memory, and stops its run. */
async function findJobs(stories, target) {
  const jobs = [];
  for (const story of stories) {
    for (const { job, pid } of await listSupervisors(story.runDir)) {
      const name = job.replace(/^round_0(\d)_turn_(\w+)_try.*/, "$2 $1");
      const earlier = story.cutOff.filter((kill) => kill.name === name && kill.target === target).length;
      if (earlier < (target === "sandbox" ? 1 : 2)) jobs.push({ story, job, name, pid });
    }
  }
  return jobs;
}
