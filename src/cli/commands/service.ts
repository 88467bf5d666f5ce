import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { getInvocation } from "../invocation.js";
import { answerAs, say } from "../output.js";
import { addExamples } from "../output-flags.js";
import { table } from "../table.js";

const POLL_MS = 5000;

const VERBS = {
  install: "have systemd or launchd start the background service, so that runs continue after a reboot",
  uninstall: "stop starting the service after a reboot; a running service keeps running",
  status: "show whether the service is running, and whether it starts after a reboot",
};

export function addService(program: Command): void {
  const service = program.command("service").description("manage whether the background service starts after a reboot");
  addExamples(service, "story-develop service install");
  for (const verb of Object.keys(VERBS) as (keyof typeof VERBS)[]) {
    const command = service.command(verb).description(VERBS[verb]).option("--json", "print the status as JSON");
    addExamples(command, `story-develop service ${verb}`).action((flags: { json?: boolean }) => manage(verb, flags));
  }
  const run = service
    .command("run")
    .description("start the service and restart it if it crashes; systemd or launchd runs this command");
  addExamples(run, "story-develop service run").action(keepRunning);
}

async function manage(verb: keyof typeof VERBS, flags: { json?: boolean }): Promise<void> {
  const { LoginService } = await import("../../service/login-service.js");
  const { readServiceHealth } = await import("../../service/embedded.js");
  const { Home } = await import("../../host/home.js");
  const status = await new LoginService(getInvocation().env)[verb]();
  const running = (await readServiceHealth(Home.of(getInvocation().env))) === "running";
  const atBoot = status.installed ? `${status.manager} starts it, from ${status.file}` : "nothing starts it";
  answerAs(flags, { ...status, running }, [
    ...table([
      ["now", running ? "running" : verb === "install" ? "starting" : "not running"],
      ["after a reboot", atBoot],
    ]),
    ...status.todo.map((line) => `To do: ${line}`),
  ]);
}

/** Restarts the service after a crash. After `story-develop stop` it waits for another command to start the service. */
async function keepRunning(): Promise<void> {
  const { ensureService, reviveService } = await import("../../service/embedded.js");
  const { Home } = await import("../../host/home.js");
  const home = Home.of(getInvocation().env);
  await ensureService(home, getInvocation().env, say);
  for (;;) {
    await sleep(POLL_MS);
    // An error ends this command. The system then starts it again, using the version that is installed by then.
    await reviveService(home, getInvocation().env);
  }
}
