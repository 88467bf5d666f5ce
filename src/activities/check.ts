import { writeFile } from "node:fs/promises";
import { readTail } from "../adapters/host/files.js";
import { emptyFolder, removeTree } from "../adapters/host/trees.js";
import { INSIDE } from "../adapters/sandboxes/sandbox.js";
import { type CheckName, outcomeOfExit } from "../domain/checks.js";
import { gateAt, headAt } from "../domain/run/record.js";
import { checkName } from "../domain/run/steps.js";
import { printable } from "../domain/text.js";
import { jobFiles } from "../keeper/job.js";
import type { RunRef } from "../workflows/contract.js";
import { commitTree } from "./commit.js";
import type { Host } from "./host.js";
import { runSandboxed, workspaceMounts } from "./sandboxed.js";

const LOG_BYTES = 4 * 1024 * 1024;
const TAIL_BYTES = 4000;

/** Runs one check on its own clean copy of the round's commit, with no model access. */
export async function runCheck(host: Host, ref: RunRef, round: number, name: CheckName): Promise<void> {
  const place = await host.workplace(ref);
  const { dir, plan, repo } = place;
  const run = await dir.read();
  const { check, result } = gateAt(run, round).find((entry) => entry.check.name === name) ?? {};
  if (!check) throw new Error(`The run has no check "${name}".`);
  if (result) return;

  const commit = headAt(run, round);
  const job = checkName({ round, name });
  const files = jobFiles(dir.job(job));
  const [tree, home] = [dir.file("trees", job), dir.file("trees", `${job}.home`)];
  const exit = await runSandboxed(place, job, async () => {
    await Promise.all([repo.exportTo(tree, commit), emptyFolder(home), writeFile(files.input, "")]);
    return {
      // People write these commands for bash. It is not in every image.
      argv: ["/bin/sh", "-c", 'exec 2>&1; exec "$(command -v bash || echo sh)" -c "$1"', name, check.command],
      env: { CI: "true", STORY_BASE_SHA: plan.base.sha },
      mounts: [
        ...workspaceMounts(place, tree, { writable: true }),
        { source: home, target: INSIDE.home, writable: true },
      ],
      timeoutSeconds: plan.settings.checkTimeout,
      logBytes: LOG_BYTES,
      network: { allow: plan.settings.networkAllow, gateway: null },
    };
  });
  if (exit.end !== "exited" && exit.end !== "timed_out") {
    // That says nothing about the code, so nothing is recorded and the next attempt starts afresh.
    await removeTree(dir.job(job));
    throw new Error(`The ${name} check could not finish: ${exit.message || exit.end}`);
  }

  const outcome = exit.code === null ? "timed_out" : outcomeOfExit(exit.code);
  if (check.stage === "format" && outcome === "passed")
    await commitTree(place, round, "format", () => repo.snapshotExport(tree));
  const tail = printable(await readTail(files.stdout, TAIL_BYTES));
  await host.record(dir, {
    kind: "check",
    at: new Date().toISOString(),
    round,
    name,
    commit,
    outcome,
    exitCode: exit.code,
    seconds: exit.seconds,
    tail,
  });
  await Promise.all([repo.removeExport(tree), removeTree(home)]);
}
