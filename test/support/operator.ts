// What an operator does to a run, and sees of it, from outside the product.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { isRunning } from "../../src/host/processes.js";
import { eventually } from "./http.js";
import { readJson } from "./world.js";

export const ONE_REVIEWER = ["--reviewer", "security"];

/** The `temporal` CLI, on a world's embedded server. */
export async function temporal(world, ...args) {
  const address = ["--address", `127.0.0.1:${world.service().port}`];
  return (await execa(join(world.bin, "temporal"), [...args, ...address], { env: world.env, extendEnv: false })).stdout;
}

export const signal = (world, workflowId, name, ...more) =>
  temporal(world, "workflow", "signal", "--workflow-id", workflowId, "--name", name, ...more);

export const historyOf = async (world, workflowId) =>
  JSON.parse(await temporal(world, "workflow", "show", "--workflow-id", workflowId, "--output", "json"));

/** Kills the embedded worker, and resolves once a waiting command has started the next. */
export async function killWorker(world) {
  const { pid } = world.service().worker;
  process.kill(pid, "SIGKILL");
  await eventually(() => world.service().worker.pid !== pid, "a new worker");
}

/** A promise, and the function that fulfils it. */
export function latch() {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  return { released, release };
}

/** Holds the turns that `which` picks at the model, until `release` is called. */
export function hold(world, script, which = ({ role }) => role === "coder") {
  const { released, release } = latch();
  world.script(async (turn) => {
    if (which(turn)) await released;
    return script(turn);
  });
  return { release, reached: () => eventually(() => world.model.turns.some(which), "the held turn") };
}

export const namesIn = (folder) => (existsSync(folder) ? readdirSync(folder).sort() : []);

export const stepsIn = (runDir) =>
  namesIn(join(runDir, "steps")).flatMap((name) => (name.endsWith(".json") ? readJson(runDir, "steps", name) : []));

/** Each try of a role, as its failure's class or else how it ended. */
export const triesOf = (runDir, role) =>
  stepsIn(runDir).flatMap((step) =>
    step.kind === "turn" && step.role === role ? (step.outcome.failure ?? step.outcome.kind) : [],
  );

export const prompted = (world) => world.model.turns.map(({ role, round }) => `${role} ${round}`);

/** The supervisors that are working on a run's jobs, each with its job's name. */
export async function listSupervisors(runDir) {
  const supervisors = [];
  for (const job of namesIn(join(runDir, "jobs"))) {
    const owner = await Promise.resolve()
      .then(() => readJson(runDir, "jobs", job, "keeper.json"))
      .catch(() => undefined);
    if (existsSync(join(runDir, "jobs", job, "exit.json"))) continue;
    if (owner?.pid === process.pid || (await isRunning(owner))) supervisors.push({ job, ...owner });
  }
  return supervisors;
}

export const untilState = (runDir, reached) =>
  eventually(() => reached(readJson(runDir, "state.json")) && readJson(runDir, "state.json"), "the run's state");
