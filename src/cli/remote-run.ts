import type { FleetClient, RemoteRun } from "../client/index.js";
import { InputError } from "../lib/errors.js";
import { EXIT } from "../run/rules/endings.js";
import { onInterrupt } from "./interrupt.js";
import { setExitCode } from "./invocation.js";
import { answerAs, say, writeJsonTo } from "./output.js";
import type { OutputFlags } from "./output-flags.js";
import { withClient } from "./run-command.js";

/** What a command does when its run is on another host. */
interface RemoteBehavior {
  /** Moves the run to this host first. */
  moveTo?: { host: string; repo: string | undefined } | undefined;
  act?(fleet: FleetClient, run: RemoteRun): Promise<RemoteRun>;
  /** Waits for the run to stop. With "delivered", the command also fails unless the run was delivered. */
  waitUntil?: "stopped" | "delivered" | undefined;
}

/** Carries out a command if its run is on another host, and returns whether it was. */
export function handleRemoteRun(
  name: string,
  flags: OutputFlags & { dryRun?: boolean },
  { moveTo, act, waitUntil }: RemoteBehavior = {},
): Promise<boolean> {
  return withClient(async ({ fleet }) => {
    let run = moveTo && !flags.dryRun ? await fleet.move(name, moveTo.host, moveTo) : await fleet.find(name);
    if (!run && !moveTo) return false;
    if (!run || flags.dryRun)
      throw new InputError("--dry-run works only on the host that has the run, and moves nothing.");
    run = (await act?.(fleet, run)) ?? run;
    if (waitUntil && !flags.detach) run = await waitForStop(fleet, run);
    answerAs(flags, run, describe(run));
    await writeJsonTo(flags.jsonOut, run);
    if (waitUntil === "delivered" && !flags.detach && !run.stage && run.phase !== "delivered")
      setExitCode(run.develop_status === "interrupted" ? EXIT.interrupted : EXIT.failed);
    return true;
  });
}

async function waitForStop(fleet: FleetClient, run: RemoteRun): Promise<RemoteRun> {
  const signal = onInterrupt();
  const onChange = ({ host, round, stage, summary }: RemoteRun) =>
    stage && say(`${host} | round ${round} | ${summary ?? stage}`);
  return fleet.stopped(run, { onChange, signal }).catch((error: unknown) => {
    if (!signal.aborted) throw error;
    setExitCode(EXIT.interrupted);
    return run;
  });
}

function describe(run: RemoteRun): string[] {
  const state = run.stage ?? (run.phase === "waiting" ? run.develop_status : run.phase);
  return [
    `${run.run_id ? `Run ${run.run_id} of ` : ""}${run.task_id} is on the host ${run.host}: ${state}, round ${run.round}, $${run.cost_usd.toFixed(2)}.`,
    ...(run.summary ? [run.summary] : []),
    ...(run.pr_url ? [`Pull request: ${run.pr_url}`] : []),
    ...(run.run_dir ? [`Its record is on that host, in ${run.run_dir}.`] : []),
  ];
}
