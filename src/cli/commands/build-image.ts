import type { Command } from "commander";
import { example } from "../output-flags.js";

export function addBuildImage(program: Command): void {
  const command = program
    .command("build-image")
    .description("build the Docker sandbox image: both agent CLIs, and the check tools of Python, Node, Rust and Go")
    .option("--tag <IMAGE>", "its name, in place of the default image's");
  example(command, "story-develop build-image").action(async (flags: { tag?: string }) => {
    await (await import("../image.js")).build(flags);
  });
}
