import { type Command, Option } from "commander";
import { InputError } from "../../domain/errors.js";
import { example } from "../output-flags.js";

export function addWorker(program: Command): void {
  const command = program
    .command("worker")
    .description("do this host's work for an external Temporal server, with this command's environment")
    .addOption(new Option("--embedded <ADDRESS>").hideHelp());
  example(command, "TEMPORAL_ADDRESS=127.0.0.1:7233 story-develop worker").action(
    async ({ embedded }: { embedded?: string }) => {
      const [{ Home }, { externalTemporal }, { runWorker }] = await Promise.all([
        import("../../adapters/host/home.js"),
        import("../../service/external.js"),
        import("../../worker.js"),
      ]);
      const home = Home.of(process.env);
      if (embedded) return runWorker({ home, connection: { address: embedded }, namespace: "default" });
      const external = externalTemporal(process.env);
      if (!external)
        throw new InputError(
          'No Temporal server is configured. Set TEMPORAL_ADDRESS or a profile; without one, "run" starts its own worker.',
        );
      return runWorker({ home, ...external, env: process.env });
    },
  );
}
