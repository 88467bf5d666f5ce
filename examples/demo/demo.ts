// `npm run demo`: one story, two rounds, on real parts. With `-- --gitea` it ends in a PR on a local Gitea.
import { once } from "node:events";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { findDockerEndpoint } from "../../src/sandbox/docker/engine.js";
import { PASSWORD, startGitea } from "../../test/support/gitea.js";
import { provision, ROOT } from "../../test/support/programs.js";
import { createWorld } from "../../test/support/world.js";
import { demoAnswers } from "./answers.js";

const { values: flags } = parseArgs({ options: { gitea: { type: "boolean" } } });
const here = join(ROOT, "examples/demo");

console.log(`story-develop demo

The model's answers are scripted: no language model is called, no account is needed, and the costs shown are not charged.
Everything else is real: Temporal, the claude and codex CLIs, the sandbox, git and the checks.
`);

await provision("temporal");
const bwrap = await provision("bwrap");
if (flags.gitea && !(await provision("gitea"))) {
  console.error("gitea is not on PATH, and there is no micromamba or conda to fetch it with. Install one of them.");
  process.exit(1);
}

const gitea = flags.gitea ? await startGitea() : undefined;
const docker = bwrap ? {} : { DOCKER_HOST: await findDockerEndpoint(process.env) };
const world = await createWorld({ label: "demo", env: { ...gitea?.env, ...docker, TERM: process.env.TERM } });
// Ctrl-C reaches the command as well; this process stays to clean up.
process.on("SIGINT", () => {});
try {
  const repo = join(world.root, "slugify");
  cpSync(join(here, "repo"), repo, { recursive: true });
  world.git(repo, "init");
  world.commit(repo, {}, "Add slugify");
  await gitea?.host(world, repo, { name: "slugify", isPrivate: false });
  world.script(demoAnswers);

  const args = ["run", join(here, "story.md"), "--repo", repo, ...(bwrap ? ["--sandbox", "bwrap"] : ["--build-image"])];
  console.log(`$ story-develop ${args.join(" ")}\n`);
  const report = join(world.root, "report.json");
  process.exitCode = (await world.cli([...args, "--json-out", report], { stdio: "inherit" })).exitCode;

  if (process.exitCode === 0 && existsSync(report)) {
    console.log(`\n${world.git(repo, "log", "--all", "--oneline", "--decorate", "--stat", "^main")}\n`);
    console.log(`The repo and the run directory are kept in ${world.root}.`);
    if (gitea && process.stdin.isTTY) {
      console.log(`Gitea stays up for you to look at (operator / ${PASSWORD}). Press Enter to stop it.`);
      await Promise.race([once(process.stdin, "data"), once(process, "SIGINT")]);
      process.stdin.destroy();
    }
  }
} finally {
  await world.close({ keep: true });
  await gitea?.close();
}
