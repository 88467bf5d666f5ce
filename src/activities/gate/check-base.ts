import { join } from "node:path";
import { writableCheckout } from "../../adapters/git/checkout.js";
import { toJson } from "../../adapters/host/files.js";
import { replaceFile } from "../../adapters/host/replace-file.js";
import { findBase, reachRemote } from "../../adapters/remote.js";
import { TaskDir } from "../../adapters/run-store/task-dir.js";
import { BASE_REPORT, type BaseReport } from "../../domain/gate/base-report.js";
import { describeCommand } from "../../domain/gate/checks.js";
import { compareWithBase } from "../../domain/gate/result.js";
import { runIdOf } from "../../domain/identity.js";
import { describeBlocked } from "../../domain/network/allowlist.js";
import { resolveSettings } from "../../domain/settings/resolve.js";
import type { Refusal, TaskRef } from "../../workflows/contract.js";
import { createRepo, createRun } from "../create-run.js";
import type { Host } from "../host.js";
import { refusalFor } from "../refusal.js";
import { readRules } from "../rules.js";
import { runOnBase } from "./command-check.js";
import { preflight } from "./preflight.js";

/** For `doctor`: prepares a run that has no agent, and runs its checks on the base commit. */
export async function checkBase(host: Host, task: TaskRef): Promise<Refusal | null> {
  const taskDir = new TaskDir(task.taskDir);
  const report: BaseReport = { checks: [], notices: [] };
  const env = await host.credentials.environmentOf(task.taskId);
  try {
    const { repo, story, layers } = await taskDir.readRequest();
    const { checkout } = await writableCheckout(repo, env);
    const remote = await reachRemote(checkout, env, { openPr: false });
    const { branch, sha } = await findBase(checkout, remote, resolveSettings(layers).settings.baseBranch);
    await remote.origin?.fillPartialClone(sha);
    const { rules, gate } = await readRules(checkout, sha, { layers, kind: "merge-gate" }, env);
    if (rules.lfs) await remote.origin?.fetchLfs(sha);
    const names = { taskId: task.taskId, runId: runIdOf(task.taskId, 1), ordinal: 1, branch: "doctor" };
    await createRun(
      { host, taskDir, env },
      { ...rules, ...names, story, base: { branch, sha }, forge: null, job: null },
      async (place) => {
        await createRepo(place);
        const { checks, notices } = await preflight(place, gate);
        report.notices.push(...notices);
        for (const check of checks) {
          const {
            runs = [],
            tail = "",
            blocked = [],
          } = (await runOnBase({ place, check, round: 0, commit: sha, files: [] }, check)) ?? {};
          if (blocked.length > 0) report.notices.push(`During ${check.name}: ${describeBlocked(blocked)}`);
          const { outcome } = runs.length > 0 ? compareWithBase(runs) : { outcome: "errored" as const };
          const commands = check.commands.map(describeCommand).join("; ");
          report.checks.push({ name: check.name, required: check.required, outcome, commands, tail });
        }
      },
    );
  } catch (error) {
    return refusalFor(error, env);
  }
  await replaceFile(join(taskDir.path, BASE_REPORT), toJson(report));
  return null;
}
