import { once } from "node:events";
import { type Command, InvalidArgumentError } from "commander";
import { onInterrupt } from "../interrupt.js";
import { getInvocation } from "../invocation.js";
import { answerAs, say } from "../output.js";
import { addExamples } from "../output-flags.js";

export function addUi(program: Command): void {
  const command = program
    .command("ui")
    .description("serve a local web page where you can see every run and answer those that are waiting for you")
    .option("--port <PORT>", "the port to listen on, at 127.0.0.1; 0 picks a free one", parsePort, 0)
    .option("--json", "print the page's address as JSON");
  addExamples(command, "story-develop ui --port 8400").action(async (flags: { port: number; json?: boolean }) => {
    const stopped = once(onInterrupt(["SIGINT", "SIGTERM"]), "abort");
    const { url, close } = await (await import("../../ui/server.js")).serveUi(flags.port, getInvocation().env);
    answerAs(flags, { url }, [url]);
    say("Open that address; whoever has it can answer your runs. Ctrl-C ends the page, and no run.");
    await stopped;
    await close();
  });
}

function parsePort(given: string): number {
  if (/^\d{1,5}$/.test(given) && Number(given) < 65_536) return Number(given);
  throw new InvalidArgumentError("Give a number up to 65535.");
}
