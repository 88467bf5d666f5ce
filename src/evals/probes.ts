import { mkdir, writeFile } from "node:fs/promises";
import { parse } from "shell-quote";
import type { Git } from "../git/git.js";
import { readTail } from "../host/files.js";
import { emptyFolder, removeTree } from "../host/trees.js";
import { InputError } from "../lib/errors.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import { clip, toOneLine } from "../lib/text.js";
import { runSandboxed } from "../run/sandbox-jobs.js";
import { getJobFiles } from "../supervisor/job-files.js";
import { openAuxiliaryRun } from "./auxiliary-run.js";
import { openIsolatedGit } from "./case-repo.js";
import { CASE_DIR, listProbes, usesCaseDir } from "./rules/case.js";
import { BUGGY, CONTROLS, KNOWN_BAD, KNOWN_GOOD, SAMPLE } from "./rules/plan.js";
import type { Trial } from "./trial.js";

/**
 * Copies the probe files over the tree and runs a command. The copy happens inside the sandbox, so that a symlink left
 * by an agent cannot redirect it to the host.
 */
const WITH_PROBES = `exec 2>&1; cp -R --remove-destination ${INSIDE.context}/. . || exit 125; exec "$@"`;

interface Command {
  name: string;
  argv: string[];
}

/** Runs a command on a clean copy of a commit. Returns null if it passes, and otherwise the end of its output. */
async function runOnCommit(
  trial: Trial,
  git: Git,
  commit: string,
  { name, argv }: Command,
  job: string,
): Promise<string | null> {
  const context = await openAuxiliaryRun(trial, null);
  const { dir, plan } = context;
  const tree = dir.file("trees", job);
  const files = getJobFiles(dir.job(job));
  const hidden = trial.dir.getWorkPath(trial.planned.id, "probe");
  // Validation runs only the cases' own code, so it can share a compiler cache. An agent's code never does.
  const home = trial.plan.kind === "validate" ? trial.dir.getWorkPath("home") : dir.file("homes", job);
  const prepareJob = async () => {
    await emptyFolder(tree);
    await Promise.all([
      mkdir(home, { recursive: true }),
      mkdir(hidden, { recursive: true }),
      writeFile(files.input, ""),
    ]);
    await git
      .with({ GIT_WORK_TREE: tree, GIT_INDEX_FILE: `${tree}.index` })
      .run(["read-tree", "--reset", "-u", commit]);
    const mounts = [
      { source: tree, target: INSIDE.workspace, writable: true },
      { source: home, target: INSIDE.home, writable: true },
      ...(argv.includes(WITH_PROBES) ? [{ source: hidden, target: INSIDE.context, writable: false }] : []),
      ...(usesCaseDir(trial.planned.spec)
        ? [{ source: trial.dir.getWorkPath(trial.planned.id, "folder"), target: INSIDE.artifacts, writable: false }]
        : []),
    ];
    return { argv, env: { CI: "true" }, mounts, timeoutSeconds: plan.settings.checkTimeout, logBytes: 1024 * 1024 };
  };
  let exit = await runSandboxed(context, job, prepareJob);
  // The command was killed from outside, and running it again costs nothing.
  if (exit.end === "lost" || exit.end === "cancelled") {
    await Promise.all([removeTree(dir.job(job)), removeTree(`${tree}.index`)]);
    exit = await runSandboxed(context, job, prepareJob);
  }
  await removeTree(tree);
  const output = clip(toOneLine(await readTail(files.stdout, 600)), 600);
  if (exit.end === "timed_out") return "it timed out";
  // The controls have shown that the probe can start, so if it cannot on an agent's tree, that tree is at fault.
  const cannotStart = trial.variant === CONTROLS && [125, 126, 127].includes(exit.code ?? 0);
  if (exit.end !== "exited" || cannotStart)
    throw new InputError(`"${name}" could not run in the ${plan.sandbox.kind} sandbox: ${exit.message || output}`);
  return exit.code === 0 ? null : output;
}

/** Lists the probes that fail on a commit, each with its output. */
export async function findFailingProbes(trial: Trial, git: Git, commit: string, label: string): Promise<string[]> {
  const failing: string[] = [];
  for (const [index, { name, command }] of listProbes(trial.planned.spec).entries()) {
    const words = parse(command.replaceAll(CASE_DIR, INSIDE.artifacts), (variable) => `$${variable}`).map((word) =>
      typeof word === "string" ? word : "pattern" in word ? word.pattern : null,
    );
    if (words.includes(null))
      throw new InputError(`The probe "${name}" has no shell. Put a pipe or a redirection inside sh -c '…'.`);
    const argv = ["/bin/sh", "-c", WITH_PROBES, "probe", ...words.map(String)];
    const output = await runOnCommit(trial, git, commit, { name, argv }, `${label}-probe-${index}`);
    if (output !== null) failing.push(`"${name}" (${output})`);
  }
  return failing;
}

/** Checks that a case is sound: its visible tests pass, and its probes fail only on the defective variants. */
export async function findCaseProblems(trial: Trial): Promise<string[]> {
  const { id, spec, changes } = trial.planned;
  const git = openIsolatedGit(trial.dir.getWorkPath(id), trial.env);
  const problems: string[] = [];
  const { test_command: tests } = spec.case;
  for (const [variant, { head }] of Object.entries(changes)) {
    const command = { name: tests ?? "", argv: ["/bin/sh", "-c", `exec 2>&1; ${tests}`] };
    const output =
      tests && trial.plan.kind === "validate" ? await runOnCommit(trial, git, head, command, `${variant}-tests`) : null;
    if (output !== null) problems.push(`The visible tests fail on its ${variant} head (${output}).`);
    if (variant === SAMPLE || listProbes(spec).length === 0) continue;
    const failing = await findFailingProbes(trial, git, head, variant);
    if (variant === KNOWN_GOOD && failing.length > 0)
      problems.push(`On its ${variant} head a probe fails: ${failing.join(", ")}.`);
    if ((variant === BUGGY || variant === KNOWN_BAD) && failing.length === 0)
      problems.push(`No probe fails on its ${variant} head.`);
  }
  const merge = spec.kind === "resolve" && changes[SAMPLE];
  // merge-tree fails on a conflict. So does a git too old to have it; then each sample finds this out at no cost.
  if (merge && (await git.ask(["merge-tree", "--write-tree", merge.base, merge.head])))
    problems.push("Its base and its head do not conflict.");
  return problems;
}
