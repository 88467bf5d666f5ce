import { type Command, Option } from "commander";
import { InputError } from "../../lib/errors.js";
import { invocation } from "../invocation.js";
import { say } from "../output.js";
import { example } from "../output-flags.js";

export function addWorker(program: Command): void {
  const command = program
    .command("worker")
    .description("do this host's work for an external Temporal server, with this command's environment")
    .option("-c, --config <FILE>", "the host's TOML")
    .addOption(new Option("--embedded <ADDRESS>").hideHelp());
  example(command, "TEMPORAL_ADDRESS=127.0.0.1:7233 story-develop worker").action(
    async ({ embedded, config: named }: { embedded?: string; config?: string }) => {
      const [{ Home }, { readWorkerConfig }, { externalTemporal }, { runWorker }] = await Promise.all([
        import("../../host/home.js"),
        import("../../config/host-file.js"),
        import("../../service/external.js"),
        import("../../worker.js"),
      ]);
      const env = { ...invocation().env, ...(named && { STORY_DEVELOP_CONFIG: named }) };
      const home = Home.of(env);
      const config = await readWorkerConfig(env);
      if (embedded) return runWorker({ home, connection: { address: embedded }, namespace: "default", config });
      const external = externalTemporal(env);
      if (!external)
        throw new InputError(
          'No Temporal server is configured. Set TEMPORAL_ADDRESS or a profile; without one, "run" starts its own worker.',
        );
      say(`This host is ${await home.hostName()}.`);
      return runWorker({ home, ...external, env, config });
    },
  );
}
