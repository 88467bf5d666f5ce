import { mkdir, readdir, writeFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { basename, dirname, join } from "node:path";
import { Semaphore } from "async-mutex";
import type { Layer } from "../../config/rules/layer.js";
import { Git } from "../../git/git.js";
import { unlessMissing } from "../../host/files.js";
import { getPackageFile } from "../../host/package.js";
import { readTextFile } from "../../host/text-file.js";
import { allSettled } from "../../lib/all-settled.js";
import { type Environment, pickBasicVariables } from "../../lib/environment.js";
import { InputError } from "../../lib/errors.js";
import { withLocalHost } from "../../planning/local-host.js";
import type { Host } from "../../run/context.js";
import { parseStory } from "../../run/rules/story.js";
import { applyCase, type GateProject, parseGateProject, VARIANTS } from "../rules/gate-cases.js";
import { buildGateReport, type GateEvalReport, type GateSample } from "../rules/gate-report.js";
import { GateBench } from "./gate-bench.js";

const MAX_FILE_BYTES = 1024 * 1024;

export interface GateEvalOptions {
  /** Projects, or single cases as `project/case`. All of them by default. */
  cases?: string[] | undefined;
  casesDir?: string | undefined;
  concurrency?: number | string | undefined;
  signal?: AbortSignal | undefined;
  onSample?(sample: GateSample): void;
}

/** Runs the gate benchmark in this process. It calls no model. */
export async function runGateEval(
  options: GateEvalOptions,
  layers: readonly Layer[],
  env: Environment,
): Promise<GateEvalReport> {
  const concurrency = Number(options.concurrency ?? Math.min(4, availableParallelism()));
  if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > 64)
    throw new InputError(`--concurrency must be a whole number from 1 to 64, and is "${options.concurrency}".`);
  const projects = await readProjects(options);
  const slots = new Semaphore(concurrency);
  const notRun: GateEvalReport["not_run"] = [];

  async function runProject(host: Host, project: GateProject): Promise<GateSample[]> {
    const repo = await createProjectRepo(join(host.home.path, "repos", project.name), project, env);
    const bench = await slots
      .runExclusive(() => GateBench.prepare(host, repo, layers, env))
      .catch((error: unknown) => {
        if (!(error instanceof InputError)) throw error;
        notRun.push({ project: project.name, reason: error.message });
      });
    if (!bench) return [];
    const changes = project.cases.flatMap((gateCase) => VARIANTS.map((variant) => ({ gateCase, variant })));
    return allSettled(
      changes.map(({ gateCase, variant }) =>
        slots.runExclusive(async () => {
          options.signal?.throwIfAborted();
          const { name, title, criterion, test } = gateCase;
          const story = parseStory(`# ${title}\n\n## Acceptance criteria\n\n- ${criterion}\n`, name);
          const verdict = await bench.judge({ story, test, files: applyCase(project, gateCase, variant) });
          const sample = { case: `${project.name}/${name}`, variant, ...verdict };
          options.onSample?.(sample);
          return sample;
        }),
      ),
    );
  }
  const samples = await withLocalHost(env, options.signal, (host) =>
    allSettled(projects.map((project) => runProject(host, project))),
  );
  return buildGateReport(samples.flat(), notRun);
}

async function readProjects({
  cases = [],
  casesDir = getPackageFile("evals/gate"),
}: GateEvalOptions): Promise<GateProject[]> {
  const names = ((await unlessMissing(readdir(casesDir))) ?? []).filter((name) => /^[\w-]+\.ya?ml$/.test(name)).sort();
  if (names.length === 0) throw new InputError(`${casesDir} has no .yaml file of gate cases.`);
  const projects: GateProject[] = [];
  for (const path of names.map((name) => join(casesDir, name)))
    projects.push(
      parseGateProject(basename(path).replace(/\.\w+$/, ""), await readTextFile(path, MAX_FILE_BYTES), path),
    );

  const listNames = (project: GateProject, name: string) => [project.name, `${project.name}/${name}`];
  const known = projects.flatMap((project) => project.cases.flatMap(({ name }) => listNames(project, name)));
  const unknown = cases.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new InputError(
      `There is no gate case "${unknown}". Name a project (${projects.map(({ name }) => name).join(", ")}), or one of its cases as PROJECT/CASE.`,
    );
  return projects
    .map((project) => ({
      ...project,
      cases: project.cases.filter(
        ({ name }) => cases.length === 0 || listNames(project, name).some((each) => cases.includes(each)),
      ),
    }))
    .filter((project) => project.cases.length > 0);
}

async function createProjectRepo(folder: string, { files }: GateProject, env: Environment): Promise<string> {
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), text);
  }
  const isolated = { ...pickBasicVariables(env), GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const git = new Git(folder, isolated);
  await git.run(["init", "--quiet", "--template=", "--initial-branch=main"]);
  // The repo's own config outranks the operator's, which may ask for signed commits.
  for (const [key, value] of Object.entries({
    "user.name": "story-develop",
    "user.email": "story-develop@localhost",
    "commit.gpgsign": "false",
  }))
    await git.run(["config", key, value]);
  await git.run(["add", "--all"]);
  await git.run(["commit", "--quiet", "--message", "Initial commit"]);
  return folder;
}
