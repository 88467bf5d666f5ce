// Lists and deletes the evals in the state directory.

import { readdir } from "node:fs/promises";
import { exists, unlessMissing } from "../host/files.js";
import type { Home } from "../host/home.js";
import { withLock } from "../host/lock.js";
import { removeTree } from "../host/trees.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { parseSince } from "../lib/since.js";
import { EvalDir, ReportDir } from "./eval-dir.js";
import type { EvalKind } from "./rules/plan.js";
import type { EvalStatus } from "./rules/report.js";
import { sumField } from "./rules/sample.js";
import { listScheduleNames, ScheduleDir } from "./schedule-dir.js";

export interface ListedEval {
  id: string;
  kind: EvalKind;
  /** `unfinished` until it has stopped for the first time. */
  status: EvalStatus | "unfinished";
  started_at: string;
  cases: number;
  with_memory: boolean;
  cost_usd: number;
  schedule: string | null;
  report_dir: string;
}

export interface EvalPruneOptions {
  /** The evals to delete, whatever their age, and even if they are unfinished. */
  ids?: string[] | undefined;
  /** A length of time, such as 30d, or a date. */
  olderThan?: string | undefined;
  dryRun?: boolean | undefined;
}

/** `kept` says why an eval was not deleted. */
export type PrunedEval = ListedEval & { kept: string | null };

const DEFAULT_AGE = "30d";

/** Newest first. One that cannot be read is reported and left out. */
export async function listEvals(home: Home, notify: (message: string) => void): Promise<ListedEval[]> {
  const evals: ListedEval[] = [];
  for (const id of (await unlessMissing(readdir(home.evals))) ?? []) {
    const dir = EvalDir.of(home, id);
    try {
      if (await dir.hasPlan()) evals.push(await describeEval(dir));
    } catch (error) {
      notify(`The eval ${id} cannot be read: ${getErrorMessage(error)}`);
    }
  }
  return evals.sort((a, b) => b.started_at.localeCompare(a.started_at));
}

async function describeEval(dir: EvalDir): Promise<ListedEval> {
  const plan = await dir.readPlan();
  const reports = new ReportDir(plan.reportDir);
  const status = (await reports.readReport())?.status ?? ((await exists(dir.work)) ? "unfinished" : "finished");
  return {
    id: plan.id,
    kind: plan.kind,
    status,
    started_at: plan.startedAt,
    cases: plan.cases.length,
    with_memory: plan.memory,
    cost_usd: sumField(await reports.readFinishedSamples(plan), "cost_usd"),
    schedule: plan.schedule?.name ?? null,
    report_dir: plan.reportDir,
  };
}

/** Deletes evals from the state directory. A folder that `--report-dir` named is the operator's, and is left alone. */
export async function pruneEvals(
  { home, notify }: { home: Home; notify(message: string): void },
  { ids = [], olderThan, dryRun }: EvalPruneOptions,
  isRunning: (id: string) => Promise<boolean>,
): Promise<PrunedEval[]> {
  if (ids.length > 0 && olderThan !== undefined) throw new InputError("Give either ids or --older-than.");
  const before = parseSince(olderThan ?? DEFAULT_AGE, "--older-than");
  await home.create();
  return withLock(home.evalsLock, async () => {
    const evals = await listEvals(home, notify);
    const unknown = ids.find((id) => !evals.some((each) => each.id === id));
    if (unknown) throw new InputError(`There is no eval "${unknown}". "story-develop eval list" shows their ids.`);
    const histories = await Promise.all(
      (await listScheduleNames(home)).map((name) => ScheduleDir.of(home, name).readHistory()),
    );
    const unread = (await EvalDir.uncollected(home)).map(({ path }) => path);
    async function findReasonToKeep({ id, report_dir }: ListedEval): Promise<string | null> {
      const dir = EvalDir.of(home, id);
      const isUnfinished = await exists(dir.work);
      if (isUnfinished && (await isRunning(id))) return "it is running";
      if (histories.some((history) => history?.finished === report_dir))
        return "its schedule's next eval is compared with it";
      if (ids.length > 0) return null;
      if (isUnfinished) return "it can be continued";
      return unread.includes(dir.path) ? "no command has shown its result" : null;
    }
    const pruned: PrunedEval[] = [];
    for (const each of evals) {
      if (ids.length > 0 ? !ids.includes(each.id) : Date.parse(each.started_at) >= before) continue;
      const kept = await findReasonToKeep(each);
      if (!kept && !dryRun) await removeTree(EvalDir.of(home, each.id).path);
      pruned.push({ ...each, kept });
    }
    return pruned;
  });
}
