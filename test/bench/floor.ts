// The floor under a story: the same CLIs, model and checks in the same order, with no orchestrator. Nothing is
// sandboxed, copied for a check, metered or recorded. The CLIs run only the scripted model's commands.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { PERSONAS } from "../../src/config/rules/profiles.js";
import { ENGINES } from "../../src/engines/index.js";
import { INSIDE } from "../../src/lib/sandbox-paths.js";
import { getHandoffFileName } from "../../src/run/store/run-dir.js";
import { KEYS, MODELS } from "../support/world.js";
import { timed } from "./measure.js";
import { scriptStory } from "./story.js";

export async function timeFloor(world, story, repo) {
  scriptStory(world, story);
  return (await timed(() => runFloor(world, story, repo))).seconds;
}

export async function runFloor(world, story, repo) {
  const folder = world.folder("floor");
  const tree = join(folder, "tree");
  const env = { PATH: world.env.PATH, HOME: world.home };
  const shell = (line) => execa("bash", ["-c", line], { cwd: tree, env, extendEnv: false });
  const runChecks = (names) => Promise.all(names.map((name) => shell(story.commands[name])));
  const sessions = {};

  async function takeTurn(role, round) {
    const { tool, effort = null } = PERSONAS.get(role) ?? { tool: "claude" };
    const [variable, url] =
      tool === "claude" ? ["ANTHROPIC_API_KEY", world.model.url] : ["OPENAI_API_KEY", `${world.model.url}/v1`];
    const broker = { url, variable, standIn: KEYS[variable] };
    const options = { model: MODELS[tool], effort, sessionId: sessions[role] ?? null, images: [], broker };
    const command = ENGINES[tool].buildCommand(options);
    const [program, ...args] = command.argv.map((word) => (word === INSIDE.workspace ? tree : word));
    const home = join(folder, role);
    const handoff = join(home, getHandoffFileName(round, role));
    mkdirSync(home, { recursive: true });
    const { stdout } = await execa(program, args, {
      cwd: tree,
      env: { ...env, ...command.env, HOME: home, STORY_HANDOFF: handoff },
      extendEnv: false,
      input: `Write ${handoff}`,
    });
    sessions[role] = /"(?:session|thread)_id":"([\w-]+)"/.exec(stdout)[1];
    await shell(`test -s ${handoff}`);
  }

  async function runMutants() {
    for (let run = 0; run < (story.mutantRuns ?? 0); run++) await runChecks(["test"]);
  }

  await execa("git", ["clone", "--quiet", repo, tree], { env, extendEnv: false });
  await runChecks(story.checks.round.filter((name) => name !== "sast"));
  for (let round = 1; round <= story.rounds; round++) {
    await takeTurn("coder", round);
    await shell("git add --all && git commit --quiet --message Round");
    if (story.formats) await runChecks(["format"]);
    await runChecks(story.checks.round);
    // The tests run again side by side, on the base's code and with probes.
    if (story.hasCode) await runChecks(["test", "test"]);
    await Promise.all([...story.reviewers.map((role) => takeTurn(role, round)), runMutants()]);
  }
  await runChecks(story.checks.candidate);
}
