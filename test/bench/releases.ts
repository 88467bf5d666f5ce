// `npm run bench releases [NAME…]`: what the gate says to real changes. Each is the step from one release of a public
// project to the next, put through a round with reviewers who approve everything.
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Semaphore } from "async-mutex";
import { GateBench } from "../../dist/evals/gate/gate-bench.js";
import { findMedian } from "../../dist/evals/rules/gate-report.js";
import { withLocalHost } from "../../dist/planning/local-host.js";
import { parseStory } from "../../dist/run/rules/story.js";
import { fetchSource } from "../slow/field/sources.js";
import { hostToolchains, provision } from "../support/programs.js";
import { createWorld } from "../support/world.js";

const RELEASES = [
  { registry: "PyPI", name: "cachetools", versions: "5.3.2 5.3.3 5.4.0 5.5.0 5.5.1 5.5.2" },
  { registry: "PyPI", name: "click", versions: "8.2.0 8.2.1" },
  { registry: "npm", name: "process-warning", versions: "4.0.0 4.0.1 5.0.0" },
  { registry: "the Go proxy", name: "github.com/google/uuid", versions: "1.2.0 1.3.0 1.3.1 1.4.0 1.5.0 1.6.0" },
  { registry: "the Go proxy", name: "github.com/sirupsen/logrus", versions: "1.9.1 1.9.2 1.9.3" },
  { registry: "crates.io", name: "heck", versions: "0.4.0 0.4.1 0.5.0" },
  { registry: "crates.io", name: "semver", versions: "1.0.22 1.0.23 1.0.24 1.0.25 1.0.26" },
];

for (const program of ["bwrap", "go"]) await provision(program);
const world = await createWorld({ label: "releases" });
const env = { ...world.env, ...hostToolchains(world) };

async function createRepo(release) {
  const repo = world.folder("release");
  cpSync(await fetchSource(release), repo, { recursive: true });
  world.git(repo, "init");
  world.git(repo, "add", "--force", "--all");
  world.commit(repo, {}, release.version);
  return repo;
}

async function judgeRelease(host, project, from, to) {
  const [repo, next] = [await createRepo({ ...project, version: from }), await createRepo({ ...project, version: to })];
  world.git(repo, "fetch", next);
  const paths = world.git(repo, "diff", "--name-only", "--no-renames", "HEAD", "FETCH_HEAD").split("\n");
  const read = (path) => (existsSync(join(next, path)) ? readFileSync(join(next, path), "utf8") : null);
  // A release has no story. By its number, a major or a minor one claims new behaviour.
  const criterion = to.endsWith(".0") ? `It behaves as ${to} does` : "The tests still pass";
  const story = parseStory(`# Version ${to}\n\n## Acceptance criteria\n\n- ${criterion}\n`, "the story");
  const bench = await GateBench.prepare(host, repo, [], env);
  return bench.judge({
    story,
    test: "none: a release",
    files: Object.fromEntries(paths.map((path) => [path, read(path)])),
  });
}

const names = process.argv.slice(2);
const steps = RELEASES.filter(({ name }) => names.length === 0 || names.some((each) => name.endsWith(each))).flatMap(
  (project) =>
    project.versions.split(" ").flatMap((to, index, all) => (index > 0 ? { project, from: all[index - 1], to } : [])),
);
// A release is fetched for two steps, which must not both download it.
for (const { project, from, to } of steps) for (const version of [from, to]) await fetchSource({ ...project, version });

const slots = new Semaphore(2);
const verdicts = [];
await withLocalHost(env, undefined, (host) =>
  Promise.all(
    steps.map(({ project, from, to }) =>
      slots.runExclusive(async () => {
        const verdict = await judgeRelease(host, project, from, to).catch((error) => ({ error: error.message }));
        console.log(`${project.name} ${from} to ${to}: ${JSON.stringify(verdict, null, 2)}`);
        if (!verdict.error) verdicts.push(verdict);
      }),
    ),
  ),
).finally(() => world.close());

const median = (field) => findMedian(verdicts.map((verdict) => verdict[field]));
console.log(`${verdicts.filter(({ stopped }) => stopped).length} of ${verdicts.length} were stopped.`);
for (const check of new Set(verdicts.flatMap(({ stopped_by }) => stopped_by)))
  console.log(`  ${check}: ${verdicts.filter(({ stopped_by }) => stopped_by.includes(check)).length}`);
console.log(
  `Median: ${median("check_seconds")} s for the checks, and ${median("added_seconds")} s more for the evidence.`,
);
process.exitCode = verdicts.length === steps.length ? 0 : 1;
