// Hosts with state directories and checkouts of their own, which share a Temporal server and a repository.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { TestWorkflowEnvironment } from "@temporalio/testing";
import { configure, startDaemon } from "./daemon.js";
import { processesWith, signalAll, withDescendants } from "./processes.js";
import { findProgram } from "./programs.js";
import { createWorld, writeFiles } from "./world.js";

export const startTemporal = () =>
  TestWorkflowEnvironment.createLocal({
    server: {
      executable: { type: "existing-path", path: findProgram("temporal") },
      log: { format: "pretty", level: "never" },
    },
  });

/** `origin` is the repository's address, and `toml` more of the host's file. */
export async function createHost(name, { env, origin, pushUrl = origin, toml = "", poll = 2 }) {
  const world = await createWorld({ label: name, env, watcher: `enabled = false\npoll_interval_seconds = ${poll}` });
  writeFiles(world.env.STORY_DEVELOP_HOME, { host: `${name}\n` });
  const checkout = world.folder("checkout");
  world.git(world.root, "clone", pushUrl, checkout);
  world.git(checkout, "remote", "set-url", "origin", origin);
  const file = join(world.home, ".config/story-develop/config.toml");
  writeFileSync(file, readFileSync(file, "utf8").replace("[story_develop]", '$&\ncheckpoint_remote = "origin"'));
  configure(world, `${toml}\n[projects.demo]\nrepo = "${checkout}"`);

  let pid;
  /** Its daemon or worker, with its sandboxes. */
  const processes = () => withDescendants([pid, ...processesWith(world.root).map(Number)].filter(Boolean));
  return {
    ...world,
    name,
    checkout,
    async startDaemon(args) {
      const daemon = await startDaemon(world, args);
      pid = daemon.pid;
      return daemon;
    },
    startWorker() {
      pid = world.cli(["worker"]).pid;
    },
    kill: (signal = "SIGKILL") => signalAll(processes(), signal),
    async close() {
      signalAll(processes(), "SIGKILL");
      await world.close();
    },
  };
}
