// The set-up of a first and a second story in a public project with a large lock file: from the command's start to the
// coder's first request. The second story starts from the same commit, and the third from a later one.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fetchSource } from "../slow/field/sources.js";
import { hostToolchains } from "../support/programs.js";
import { approving } from "../support/script.js";
import { createWorld } from "../support/world.js";
import { verdict } from "./measure.js";

/** Its package has its lock file, and not its tests. */
const PROJECT = { registry: "npm", name: "netlify-cli", version: "17.38.1" };
const SETTINGS = {
  develop_setup_command: "npm ci --ignore-scripts",
  develop_check_commands: { test: "node bin/run.js --version" },
  develop_check_states: { format: "off", lint: "off", typecheck: "off", sast: "off" },
};

const world = await createWorld({ label: "bench" });
Object.assign(world.env, hostToolchains(world));

async function timeStory(repo) {
  const began = Date.now();
  let setUp;
  world.script((turn) => {
    setUp ??= (Date.now() - began) / 1000;
    return approving()(turn);
  });
  const { json, stderr } = await world.run(world.story(), repo);
  if (json?.develop_status !== "approved") throw new Error(`The story did not go as scripted:\n${stderr}`);
  return { setUp, whole: (Date.now() - began) / 1000 };
}

try {
  await timeStory(world.repo());
  const repo = world.folder("project");
  cpSync(await fetchSource(PROJECT), repo, { recursive: true });
  world.git(repo, "init");
  world.commit(repo, { ".story-develop.yml": JSON.stringify(SETTINGS) });
  const { packages } = JSON.parse(readFileSync(join(repo, "npm-shrinkwrap.json"), "utf8"));
  console.log(`${PROJECT.name} ${PROJECT.version}, with ${Object.keys(packages).length} packages`);

  const first = await timeStory(repo);
  const second = await timeStory(repo);
  world.commit(repo, { "NOTES.md": "A later commit.\n" });
  const third = await timeStory(repo);
  for (const [name, { setUp, whole }] of Object.entries({ first, second, third })) {
    const share = ((100 * setUp) / first.setUp).toFixed(0);
    console.log(`${name}: set-up ${setUp.toFixed(1)} s, or ${share}% of the first's; in all ${whole.toFixed(1)} s`);
  }
  console.log(verdict(second.setUp < first.setUp / 10, "10% for the second"));
} finally {
  await world.close();
}
