// `npm run field [NAME…]`: the main job on other people's projects, with no settings file. On each, a real change has
// to reach a PR on Gitea, and a change that breaks one of the project's tests has to be stopped.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startGitea } from "../../support/gitea.js";
import { hostToolchains, provision } from "../../support/programs.js";
import { approving, write } from "../../support/script.js";
import { createWorld, readJson } from "../../support/world.js";
import { PROJECTS } from "./projects.js";
import { fetchSource } from "./sources.js";

const names = process.argv.slice(2);
const chosen = PROJECTS.filter(({ name }) => names.length === 0 || names.some((each) => name.endsWith(each)));
if (chosen.length < names.length) throw new Error(`The projects are ${PROJECTS.map(({ name }) => name).join(", ")}.`);

for (const program of ["temporal", "bwrap", "gitea", "go"]) await provision(program);
const gitea = await startGitea();
const world = await createWorld({ env: gitea.env, label: "field", redBase: "ask" });
Object.assign(world.env, hostToolchains(world));

/** Has a scripted coder make these edits, under the standard profile, with reviewers who approve anything. */
async function develop(repo, title, edits) {
  const files = Object.entries(edits).map(([path, edit]) => [
    path,
    typeof edit === "function" ? edit(readFileSync(join(repo, path), "utf8")) : edit,
  ]);
  world.script(approving({ coder: write(Object.fromEntries(files)), evidence: files[0][0] }));
  const story = world.story(`# ${title}\n\n## Acceptance criteria\n\n- It works\n`);
  const began = Date.now();
  const run = await world.run(story, repo, ["--max-rounds", "1"]);
  if (process.env.SHOW_RUNS) console.error(run.stderr);
  assert.ok(run.json.run_dir, run.stderr);
  const tests = readJson(run.json.run_dir, "steps/round_01_check_test.json").testResults;
  return { ...run, tests, seconds: Math.round((Date.now() - began) / 1000) };
}

async function tryProject(project) {
  const repo = world.folder("project");
  cpSync(await fetchSource(project), repo, { recursive: true });
  world.git(repo, "init");
  world.git(repo, "add", "--force", "--all");
  world.commit(repo, {}, `${project.name} ${project.version}`);
  const hosted = await gitea.host(world, repo);

  const good = await develop(repo, project.title, project.change);
  assert.equal(good.json.develop_status, "approved", good.stderr);
  assert.ok(good.tests.passed > 1, good.stderr);
  const { changed_lines, mutants, not_measured } = good.json.evidence;
  assert.ok(changed_lines?.covered > 0, JSON.stringify(not_measured));
  assert.match(
    readJson(good.json.run_dir, "steps/round_01_check_proof.json").note,
    /failing|lacking a name/,
    good.stderr,
  );
  const bad = await develop(repo, "Tidy up", project.breakage);
  assert.equal(bad.json.develop_status, "max_rounds", bad.stderr);
  assert.ok(bad.tests.failing.length > 0, bad.stderr);
  assert.deepEqual(
    (await hosted.pulls()).map(({ html_url }) => html_url),
    [good.json.pr_url],
  );

  const { checks } = readJson(good.json.run_dir, "plan.json");
  const short = (line) => line.replace(/^\w+=\S+ | -(?!m ).*/g, "");
  const tools = readJson(good.json.run_dir, "toolchain.json").map(({ tool, version }) => `${tool} ${version}`);
  const { passed, excused } = good.tests;
  return [
    `${project.name.split("/").at(-1)} ${project.version}, from ${project.registry}`,
    tools.join(", "),
    checks
      .flatMap(({ name, commands }) =>
        commands.map(({ line }) => `${name}: \`${short(line.replace(/ --batch-mode.* (?=\S+$)/, " "))}\``),
      )
      .join("; "),
    `${passed}${excused.length > 0 ? `, and ${excused.length} excused` : ""}`,
    mutants ? `${mutants.killed} of ${mutants.tried}` : "not measured",
    `${good.seconds} s`,
    `${bad.tests.failing.length} failing, ${bad.seconds} s`,
  ];
}

let failures = 0;
try {
  console.log(
    "| Project | Toolchain | Detected | Tests passed | Mutants killed | To a PR | The breaking change |\n|---|---|---|---|---|---|---|",
  );
  for (const project of chosen) {
    try {
      console.log(`| ${(await tryProject(project)).join(" | ")} |`);
    } catch (error) {
      failures++;
      console.error(`${project.name} failed: ${error.message}`);
    }
  }
} finally {
  await Promise.all([world.close(), gitea.close()]);
}
console.log(`${chosen.length - failures} passed, ${failures} failed`);
process.exitCode = failures > 0 ? 1 : 0;
