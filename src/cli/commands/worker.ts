import type { Command } from "commander";
import { InputError } from "../../lib/errors.js";
import { getInvocation } from "../invocation.js";
import { say } from "../output.js";
import { addExamples, addHiddenFlags } from "../output-flags.js";

export function addWorker(program: Command): void {
  const command = program
    .command("worker")
    .description(
      "run this host's worker for an external Temporal server, using this shell's environment and credentials",
    )
    .option("-c, --config <FILE>", "the host config file (TOML)");
  // The embedded service starts its own worker with this flag.
  addHiddenFlags(command, "--embedded <ADDRESS>");
  addExamples(command, "TEMPORAL_ADDRESS=127.0.0.1:7233 story-develop worker");
  command.action(async ({ embedded, config: configFile }: { embedded?: string; config?: string }) => {
    const { Home } = await import("../../host/home.js");
    const { readWorkerConfig } = await import("../../config/host-file.js");
    const { findExternalTemporal } = await import("../../service/external.js");
    const { runWorker } = await import("../../worker.js");
    const env = { ...getInvocation().env, ...(configFile && { STORY_DEVELOP_CONFIG: configFile }) };
    const home = Home.of(env);
    const config = await readWorkerConfig(env);
    if (embedded) return runWorker({ home, connection: { address: embedded }, namespace: "default", config });
    const external = findExternalTemporal(env);
    if (!external)
      throw new InputError(
        'No Temporal server is configured. Set TEMPORAL_ADDRESS or a profile; without one, "run" starts its own worker.',
      );
    say(`This host is ${await home.hostName()}.`);
    return runWorker({ home, ...external, env, config });
  });
}
