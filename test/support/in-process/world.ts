// A world whose commands, worker and job supervisors run in the test's own process, on the shared Temporal server. git,
// the sandbox, the broker and the forges are real. The agent is `agent.mjs`, unless a test asks for the real CLIs.
import { onTestFinished } from "vitest";
import { createWorld as createFullStackWorld } from "../world.js";
import { runInProcess } from "./cli.js";
import { startInProcessService } from "./service.js";

export async function createWorld({ realAgents = false, ...options } = {}) {
  const world = await createFullStackWorld(options);
  let usesRealAgents = realAgents;
  const service = await startInProcessService(world.env, () => usesRealAgents);
  const { close, spawn } = world;

  function cli(args, { env = {}, ...more } = {}) {
    // The working directory is the whole process's.
    if (more.cwd) return spawn(args, { env, ...more });
    return runInProcess(args, { env: { ...world.env, ...env }, ...more });
  }

  return Object.assign(world, {
    cli,
    /** The next worker has nothing of this one's memory, and adopts its running jobs. */
    restartWorker: service.restartWorker,
    /** For the rest of this test, turns are taken by the real CLIs. */
    useRealAgents() {
      usesRealAgents = true;
      onTestFinished(() => {
        usesRealAgents = realAgents;
      });
    },
    /** For the rest of this test: a new state directory, with the real command, service and CLIs. */
    useFullStack() {
      const shared = world.env.STORY_DEVELOP_HOME;
      world.env.STORY_DEVELOP_HOME = world.folder("state");
      world.cli = spawn;
      onTestFinished(async () => {
        await spawn(["stop"]);
        world.env.STORY_DEVELOP_HOME = shared;
        world.cli = cli;
      });
    },
    async close(closing) {
      await service.close();
      await close(closing);
    },
  });
}
