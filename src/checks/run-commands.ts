import { mkdir, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { quote } from "shell-quote";
import { KILLED } from "../engines/rules/failures.js";
import { maskSecrets } from "../git/secret-scanner.js";
import { buildDiskFullError, isShortOfRoom } from "../host/disk.js";
import { exists, readTail, unlessMissing, writeOnce } from "../host/files.js";
import { removeTree } from "../host/trees.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import { redact } from "../lib/secrets.js";
import { printable } from "../lib/text.js";
import type { RunContext } from "../run/context.js";
import { listWorkspaceMounts, prepareScratchGit, runSandboxed } from "../run/sandbox-jobs.js";
import type { Mount } from "../sandbox/sandbox.js";
import { getJobFiles } from "../supervisor/job-files.js";
import { keepArtifacts } from "./artifacts.js";
import { CleanCopy } from "./clean-copy.js";
import { type Command, classifyExitCode, describeCommand } from "./rules/checks.js";
import type { CommandRun } from "./rules/result.js";
import { wasCutShort } from "./rules/tests/reports.js";
import { readFindings } from "./rules/tool-output.js";
import type { DependencyLayer } from "./setup/dependency-layer.js";
import { prepareTestReporting } from "./test-reporting.js";
import { readTestResults } from "./test-reports.js";

const LOG_BYTES = 4 * 1024 * 1024;
const TAIL_BYTES = 4000;
/** Linux refuses a single variable of 128 KB. */
const MAX_VARIABLE = 100_000;

/** What the tools that checks run have to download, besides packages. */
const TOOL_HOSTS: [RegExp, string][] = [
  [/\bsemgrep\b/, "semgrep.dev"],
  [/\bgovulncheck\b/, "vuln.go.dev"],
  [/\bpip-audit\b/, "api.osv.dev"],
  [/\bcargo[ -]audit\b/, "github.com"],
];

function listToolHosts(line: string): string[] {
  return TOOL_HOSTS.flatMap(([tool, host]) => (tool.test(line) ? host : []));
}

/** Commands to run on one copy of a commit. */
export interface Batch {
  /** The name of its jobs and of its copy. If it has already run, its result is read from those jobs' logs. */
  name: string;
  /** The commit or tree to run on. */
  on: string;
  commands: readonly Command[];
  layer?: DependencyLayer | undefined;
  /** The paths that the story has changed. */
  changed?: readonly string[];
  services?: boolean;
  /** Whether to read findings from the output. */
  parsed?: boolean | undefined;
  /** If set, each test's result is collected. This is the commit whose scripts say which runners are used. */
  testedCommit?: string;
  timeoutSeconds?: number;
  env?: Record<string, string>;
  /** Options to add to variables, after those that they already have. */
  addedToEnv?: Record<string, string>;
  /** Files to write over the copy's own before each command, by path. */
  edits?: ReadonlyMap<string, string>;
  mounts?: Mount[];
  /** Lets the commands write git's metadata, in a copy that is thrown away. */
  scratchGitDir?: boolean;
  /** Hosts that the commands may reach, in addition to the run's allowlist. */
  hosts?: string[];
  /** Where to keep what the commands write under the artifacts path. */
  artifacts?: string;
  /** Reads the copy after every command has passed, before it is deleted. */
  afterwards?(copy: { tree: string; home: string }): Promise<void>;
}

interface FinishedCommand extends CommandRun {
  job: string;
  line: string;
  seconds: number;
  output: string;
  /** The end of the output, with anything like a credential masked. It is quoted in the PR and in comments. */
  tail: string;
  blocked: string[];
}

export interface BatchResult extends Pick<FinishedCommand, "seconds" | "blocked"> {
  /** Every command passed. */
  passed: boolean;
  runs: FinishedCommand[];
  jobs: string[];
  /** An earlier story ran it. */
  isShared?: boolean;
  /** This and `output` come from the commands that failed, or else from the last one. */
  tail: string;
  output: string;
}

/** Runs commands one after another on one clean copy, each in a new sandbox with no model access. */
export async function runBatch(context: RunContext, batch: Batch): Promise<BatchResult> {
  const copy = new CleanCopy(context, batch.name);
  const jobs = listJobs(batch);
  // `afterwards` needs the copy that the commands ran in. If that is gone, they have to run again.
  if (batch.afterwards && !(await exists(copy.ready))) for (const job of jobs) await removeTree(context.dir.job(job));

  const result = await runInCopy(context, copy, batch);
  const { artifactsPath } = context.plan.settings;
  const copied = batch.artifacts && artifactsPath && (await unlessMissing(stat(copy.ready)));
  if (copied && batch.artifacts) await keepArtifacts(copy.tree, artifactsPath, copied.mtimeMs, batch.artifacts);
  if (result.passed) await batch.afterwards?.(copy);
  await copy.remove();
  return result;
}

/** Runs a batch on a copy that is kept, so that the next batch finds what this one has compiled. */
export async function runInCopy(context: RunContext, copy: CleanCopy, batch: Batch): Promise<BatchResult> {
  const runs: FinishedCommand[] = [];
  for (const [index, command] of batch.commands.entries())
    runs.push(await runCommand(context, batch, getPartName(batch.name, index), command, copy));
  return summariseRuns(runs);
}

function getPartName(batch: string, index: number): string {
  return index === 0 ? batch : `${batch}_part_${index + 1}`;
}

export function listJobs({ name, commands }: Batch): string[] {
  return commands.map((_, index) => getPartName(name, index));
}

/** Runs one shell script at the root of a copy of the base commit. */
export function runScript(
  context: RunContext,
  line: string,
  options: Omit<Batch, "on" | "commands">,
): Promise<BatchResult> {
  return runBatch(context, { ...options, on: context.plan.base.sha, commands: [{ dir: "", bin: [], line }] });
}

export function summariseRuns(runs: FinishedCommand[]): BatchResult {
  const failed = runs.filter(({ outcome }) => outcome !== "passed");
  const shown = failed.length > 0 ? failed : runs.slice(-1);
  const joined = (part: "tail" | "output", bytes: number) =>
    shown.map((run) => (runs.length > 1 ? `$ ${run.line}\n` : "") + run[part].slice(-bytes / shown.length)).join("\n");
  return {
    passed: failed.length === 0,
    runs,
    jobs: runs.map(({ job }) => job),
    seconds: runs.reduce((sum, { seconds }) => sum + seconds, 0),
    blocked: [...new Set(runs.flatMap(({ blocked }) => blocked))],
    tail: joined("tail", TAIL_BYTES),
    output: joined("output", LOG_BYTES / 4),
  };
}

async function runCommand(
  context: RunContext,
  batch: Batch,
  job: string,
  command: Command,
  copy: CleanCopy,
): Promise<FinishedCommand> {
  const { dir, plan } = context;
  const files = getJobFiles(dir.job(job));
  const isSetByStory = plan.storyCommands.some((line) => command.line.includes(line));
  const exit = await runSandboxed(context, job, async () => {
    const contextDir = join(dir.job(job), "context");
    const changed = batch.changed?.join("\n") ?? "";
    const reporting = batch.testedCommit
      ? await prepareTestReporting(context, command, batch.testedCommit, dir.job(job))
      : undefined;
    await Promise.all([copy.ensure(batch), mkdir(contextDir, { recursive: true }), writeFile(files.input, "")]);
    await writeFile(join(contextDir, "changed-paths"), changed && `${changed}\n`);
    const prelude = [...(await stageEdits(batch.edits, contextDir)), ...exportAdditions(batch.addedToEnv)];
    return {
      // Commands are usually written for bash, but not every image has it.
      argv: [
        "/bin/sh",
        "-c",
        `exec 2>&1; ${[...prelude, enterFolder(command)].join(" && ")} && exec "$(command -v bash || echo sh)" -c "$1"`,
        job,
        command.line,
      ],
      env: {
        ...batch.env,
        ...reporting?.env,
        STORY_BASE_SHA: plan.base.sha,
        STORY_CHANGED_PATHS_FILE: `${INSIDE.context}/changed-paths`,
        ...(Buffer.byteLength(changed) < MAX_VARIABLE && { STORY_CHANGED_PATHS: changed }),
      },
      mounts: [
        ...(batch.scratchGitDir
          ? await prepareScratchGit(context, copy.tree, `${copy.tree}.git`)
          : listWorkspaceMounts(context, copy.tree, { writable: true })),
        { source: copy.home, target: INSIDE.home, writable: true },
        { source: contextDir, target: INSIDE.context, writable: false },
        ...(batch.mounts ?? []),
        ...(reporting?.mounts ?? []),
      ],
      path: reporting?.path ?? [],
      services: batch.services ? plan.settings.services : [],
      timeoutSeconds: batch.timeoutSeconds ?? plan.settings.checkTimeout,
      logBytes: LOG_BYTES,
      hosts: [...(isSetByStory ? [] : listToolHosts(command.line)), ...(batch.hosts ?? [])],
    };
  });
  if (exit.mayBeRunning) await copy.preventReuse();
  const isOutOfDisk = exit.code !== 0 && (exit.diskFull || (await isShortOfRoom(dir.path)));
  // The first kill is retried. A second one probably means that the check uses too much memory, and is its result.
  const isFirstKill = exit.code === KILLED && (await writeOnce(`${dir.job(job)}.killed`, ""));
  if (isOutOfDisk || isFirstKill || (exit.end !== "exited" && exit.end !== "timed_out")) {
    // This failure is not the code's fault, so the job is discarded and the activity's retry starts again.
    await removeTree(copy.ready);
    await removeTree(dir.job(job));
    throw isOutOfDisk
      ? buildDiskFullError(dir.path)
      : new Error(`${job} could not finish: ${exit.message || "it was killed"}`);
  }

  const isWholeLogNeeded = exit.code !== 0 || batch.parsed || batch.testedCommit;
  // The log is redacted again, since colour codes may have hidden a secret the first time.
  const output = redact(
    printable(
      (await readTail(files.stdout, isWholeLogNeeded ? LOG_BYTES : TAIL_BYTES)) +
        (await readTail(files.stderr, TAIL_BYTES)),
    ),
    context.secrets,
  );
  const tests = batch.testedCommit ? await readTestResults(dir.job(job), copy.tree, output) : undefined;
  // mocha exits with the number of its failures.
  const hasFailedTests = Boolean(exit.code) && tests?.some(({ status }) => status === "failed");
  const outcome = hasFailedTests ? "failed" : classifyExitCode(exit.code);
  const hasFindings = batch.parsed && (outcome === "failed" || (outcome === "passed" && command.warnings));
  const findings = hasFindings ? readFindings(output, command.dir, INSIDE.workspace) : [];
  return {
    outcome: command.warnings === "fail" && findings.length > 0 ? "failed" : outcome,
    exitCode: exit.code,
    findings,
    tests,
    incomplete:
      /errors prevented further checking|^error: could not compile/m.test(output) ||
      (tests !== undefined && wasCutShort(output)) ||
      ((await unlessMissing(stat(files.stdout)))?.size ?? 0) > LOG_BYTES,
    job,
    line: describeCommand(command),
    seconds: exit.seconds,
    output,
    tail: await maskSecrets(output.slice(-TAIL_BYTES), context.secrets),
    blocked: exit.blocked,
  };
}

/** The sandbox copies the files in. The host must not write to a tree in which an agent's code may have left links. */
async function stageEdits(edits: Batch["edits"], contextDir: string): Promise<string[]> {
  if (!edits?.size) return [];
  for (const [path, text] of edits) {
    await mkdir(dirname(join(contextDir, "edits", path)), { recursive: true });
    await writeFile(join(contextDir, "edits", path), text);
  }
  return [`cp -R ${INSIDE.context}/edits/. ${INSIDE.workspace}`];
}

function exportAdditions(added: Batch["addedToEnv"] = {}): string[] {
  return Object.entries(added).map(([name, value]) => `export ${name}="\${${name}:+$${name} }"${quote([value])}`);
}

/** A shell command that enters a check's folder, and puts its project's programs first on PATH. */
export function enterFolder({ dir, bin }: Omit<Command, "line">): string {
  const inside = (path: string) => quote([join(INSIDE.workspace, path)]);
  return `cd ${inside(dir)} && PATH=${[...bin.map(inside), '"$PATH"'].join(":")}`;
}
