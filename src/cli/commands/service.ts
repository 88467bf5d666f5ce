import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { invocation } from "../invocation.js";
import { answerAs, say } from "../output.js";
import { example } from "../output-flags.js";
import { table } from "../table.js";

const LOOK_MS = 5000;

const VERBS = {
  install: "have systemd or launchd start the embedded service, so that runs go on after a reboot",
  uninstall: "undo install; the service itself goes on until it is stopped",
  status: "say whether the service is running, and whether it starts after a reboot",
};

export function addService(program: Command): void {
  const service = program.command("service").description("have the embedded service start by itself after a reboot");
  example(service, "story-develop service install");
  for (const verb of Object.keys(VERBS) as (keyof typeof VERBS)[]) {
    const command = service.command(verb).description(VERBS[verb]).option("--json", "print its status as JSON");
    example(command, `story-develop service ${verb}`).action((flags: { json?: boolean }) => manage(verb, flags));
  }
  const run = service
    .command("run")
    .description("start the service, and stay to restart it; this is what is installed");
  example(run, "story-develop service run").action(keepRunning);
}

async function manage(verb: keyof typeof VERBS, flags: { json?: boolean }): Promise<void> {
  const [{ LoginService }, { serviceHealth }, { Home }] = await Promise.all([
    import("../../service/login-service.js"),
    import("../../service/embedded.js"),
    import("../../host/home.js"),
  ]);
  const status = await new LoginService(invocation().env)[verb]();
  const running = (await serviceHealth(Home.of(invocation().env))) === "running";
  const atBoot = status.installed ? `${status.manager} starts it, from ${status.file}` : "nothing starts it";
  answerAs(flags, { ...status, running }, [
    ...table([
      ["now", running ? "running" : verb === "install" ? "starting" : "not running"],
      ["after a reboot", atBoot],
    ]),
    ...status.todo.map((line) => `To do: ${line}`),
  ]);
}

/** After `story-develop stop` it starts nothing, until a command has. */
async function keepRunning(): Promise<void> {
  const [{ ensureService, reviveService }, { Home }] = await Promise.all([
    import("../../service/embedded.js"),
    import("../../host/home.js"),
  ]);
  const home = Home.of(invocation().env);
  await ensureService(home, invocation().env, say);
  for (;;) {
    await sleep(LOOK_MS);
    // An error ends the command. The system starts it again, from whatever is installed by then.
    await reviveService(home, invocation().env);
  }
}
