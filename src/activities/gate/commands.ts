import { mkdir, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { diskFull, isShortOfRoom } from "../../adapters/host/disk.js";
import { exists, readTail, unlessMissing, writeOnce } from "../../adapters/host/files.js";
import { removeTree } from "../../adapters/host/trees.js";
import { keepArtifacts } from "../../adapters/run-store/artifacts.js";
import { jobFiles } from "../../adapters/run-store/job-files.js";
import type { DependencyLayer } from "../../adapters/run-store/layers.js";
import { INSIDE } from "../../adapters/sandboxes/sandbox.js";
import { masked } from "../../adapters/secrets.js";
import { KILLED } from "../../domain/failures.js";
import { type Command, describeCommand, outcomeOfExit, shellQuote } from "../../domain/gate/checks.js";
import type { CommandRun } from "../../domain/gate/result.js";
import { findingsIn } from "../../domain/gate/tool-output.js";
import { hostsForCommand } from "../../domain/network/allowlist.js";
import { redact } from "../../domain/secrets.js";
import { printable } from "../../domain/text.js";
import type { Workplace } from "../host.js";
import { runSandboxed, workspaceMounts } from "../sandboxed.js";

const LOG_BYTES = 4 * 1024 * 1024;
const TAIL_BYTES = 4000;
/** Linux refuses a single variable of 128 KB. */
const MAX_VARIABLE = 100_000;

export interface Batch {
  /** Names its jobs and its copy. A batch that has already run answers from its jobs' logs. */
  name: string;
  /** The commit or tree to run on. */
  on: string;
  commands: readonly Command[];
  layer: DependencyLayer | undefined;
  /** The paths that the story has changed. */
  changed: readonly string[];
  services: boolean;
  /** Whether to read findings from the output. */
  parsed?: boolean | undefined;
  timeoutSeconds?: number;
  /** Where to keep what the commands write under the artifacts path. */
  artifacts?: string;
  /** Reads the copy after every command has passed, before it is deleted. */
  afterwards?(copy: { tree: string; home: string }): Promise<void>;
}

export interface BatchResult {
  runs: CommandRun[];
  jobs: string[];
  seconds: number;
  /** The end of the output of the commands that failed, or of the last one. */
  tail: string;
  /** More of the same. */
  output: string;
  blocked: string[];
}

/** Runs commands one after another on one clean copy, each in a new sandbox with no model access. */
export async function runBatch(place: Workplace, batch: Batch): Promise<BatchResult> {
  const { dir, repo } = place;
  const copy = { tree: dir.file("trees", batch.name), home: dir.file("trees", `${batch.name}.home`) };
  const ready = `${copy.tree}.ready`;
  const jobs = batch.commands.map((_, index) => (index === 0 ? batch.name : `${batch.name}_part_${index + 1}`));
  // Finished jobs are no use to a batch that needs their copy, if that is gone.
  if (batch.afterwards && !(await exists(ready))) for (const job of jobs) await removeTree(dir.job(job));

  async function ensureCopy(): Promise<void> {
    if (await exists(ready)) return;
    await Promise.all([repo.exportTo(copy.tree, batch.on), removeTree(copy.home)]);
    await Promise.all([batch.layer?.copyInto(copy.tree), batch.layer?.copyHome(copy.home) ?? mkdir(copy.home)]);
    await writeFile(ready, "");
  }

  const results = [];
  for (const [index, command] of batch.commands.entries())
    results.push(await runCommand(place, batch, jobs[index] ?? "", command, copy, ensureCopy));
  const failed = results.filter(({ run }) => run.outcome !== "passed");
  const { artifactsPath } = place.plan.settings;
  const copied = batch.artifacts && artifactsPath && (await unlessMissing(stat(ready)));
  if (copied && batch.artifacts) await keepArtifacts(copy.tree, artifactsPath, copied.mtimeMs, batch.artifacts);
  if (failed.length === 0) await batch.afterwards?.(copy);
  await removeTree(ready);
  await Promise.all([repo.removeExport(copy.tree), removeTree(copy.home)]);

  const shown = failed.length > 0 ? failed : results.slice(-1);
  const joined = (bytes: number) =>
    shown
      .map(({ output, label }) => (results.length > 1 ? `$ ${label}\n` : "") + output.slice(-bytes / shown.length))
      .join("\n");
  return {
    runs: results.map(({ run }) => run),
    jobs,
    seconds: results.reduce((sum, { seconds }) => sum + seconds, 0),
    blocked: [...new Set(results.flatMap(({ blocked }) => blocked))],
    // It is quoted in the PR and in comments.
    tail: await masked(joined(TAIL_BYTES), place.secrets),
    output: joined(LOG_BYTES / 4),
  };
}

async function runCommand(
  place: Workplace,
  batch: Batch,
  job: string,
  command: Command,
  copy: { tree: string; home: string },
  ensureCopy: () => Promise<void>,
) {
  const { dir, plan } = place;
  const files = jobFiles(dir.job(job));
  const exit = await runSandboxed(place, job, async () => {
    const context = join(dir.job(job), "context");
    const changed = batch.changed.join("\n");
    await Promise.all([ensureCopy(), mkdir(context, { recursive: true }), writeFile(files.input, "")]);
    await writeFile(join(context, "changed-paths"), changed && `${changed}\n`);
    return {
      // People write these commands for bash. It is not in every image.
      argv: [
        "/bin/sh",
        "-c",
        `exec 2>&1; ${enter(command)} && exec "$(command -v bash || echo sh)" -c "$1"`,
        job,
        command.line,
      ],
      env: {
        CI: "true",
        STORY_BASE_SHA: plan.base.sha,
        STORY_CHANGED_PATHS_FILE: `${INSIDE.context}/changed-paths`,
        ...(Buffer.byteLength(changed) < MAX_VARIABLE && { STORY_CHANGED_PATHS: changed }),
      },
      mounts: [
        ...workspaceMounts(place, copy.tree, { writable: true }),
        { source: copy.home, target: INSIDE.home, writable: true },
        { source: context, target: INSIDE.context, writable: false },
      ],
      services: batch.services ? plan.settings.services : [],
      timeoutSeconds: batch.timeoutSeconds ?? plan.settings.checkTimeout,
      logBytes: LOG_BYTES,
      hosts: hostsForCommand(command.line),
    };
  });
  const starved = exit.code !== 0 && (await isShortOfRoom(dir.path));
  // A check that is killed again has probably used too much memory, and that is its result.
  const killed = exit.code === KILLED && (await writeOnce(`${dir.job(job)}.killed`, ""));
  if (starved || killed || (exit.end !== "exited" && exit.end !== "timed_out")) {
    // That says nothing about the code, so nothing is kept and the next attempt starts afresh.
    await removeTree(`${copy.tree}.ready`);
    await removeTree(dir.job(job));
    throw starved ? diskFull(dir.path) : new Error(`${job} could not finish: ${exit.message || "it was killed"}`);
  }

  const outcome = outcomeOfExit(exit.code);
  const wanted = outcome === "passed" && !batch.parsed ? TAIL_BYTES : LOG_BYTES;
  // Colour codes may have split a secret in the log.
  const output = redact(
    printable((await readTail(files.stdout, wanted)) + (await readTail(files.stderr, TAIL_BYTES))),
    place.secrets,
  );
  const run: CommandRun = {
    outcome,
    exitCode: exit.code,
    findings: batch.parsed && outcome === "failed" ? findingsIn(output, command.dir, INSIDE.workspace) : [],
    incomplete:
      /errors prevented further checking/.test(output) ||
      ((await unlessMissing(stat(files.stdout)))?.size ?? 0) > LOG_BYTES,
  };
  return { run, output, seconds: exit.seconds, blocked: exit.blocked, label: describeCommand(command) };
}

/** The shell words that put a command in its folder, with its project's programs first on PATH. */
export function enter({ dir, bin }: Omit<Command, "line">): string {
  const inside = (path: string) => shellQuote(join(INSIDE.workspace, path));
  return `cd ${inside(dir)} && PATH=${[...bin.map(inside), '"$PATH"'].join(":")}`;
}
