import type { FleetClient, RemoteRun } from "../client/index.js";
import { InputError } from "../lib/errors.js";
import { EXIT } from "../run/rules/endings.js";
import { onInterrupt } from "./interrupt.js";
import { setExitCode } from "./invocation.js";
import { answerAs, say } from "./output.js";
import { refusingWith, withClient } from "./run-command.js";

/** What a command does about a run that is on another host. */
interface Remotely {
  act?(fleet: FleetClient, run: RemoteRun): Promise<RemoteRun>;
  /** It goes on to wait until the run stops. */
  follows?: boolean | undefined;
  /** Its exit code then says whether the run ended in this phase. */
  hopesFor?: RemoteRun["phase"] | undefined;
  /** Its exit code for bad input. */
  refused?: number;
  /** Moves the run there first. */
  move?: { host: string; repo: string | undefined } | undefined;
}

/** Deals with a run of another host, and says whether it was one. */
export async function elsewhere(
  name: string,
  flags: { json?: boolean; jsonOut?: string; detach?: boolean; dryRun?: boolean },
  { act, follows, hopesFor, refused = EXIT.badInput, move }: Remotely,
): Promise<boolean> {
  let isLocal = false;
  await refusingWith(refused, flags, () =>
    withClient(async ({ fleet }) => {
      let run = move && !flags.dryRun ? await fleet.move(name, move.host, move) : await fleet.find(name);
      isLocal = !run && !move;
      if (isLocal) return;
      if (!run || flags.dryRun)
        throw new InputError("--dry-run works only on the host that has the run, and moves nothing.");
      run = (await act?.(fleet, run)) ?? run;
      if (follows && !flags.detach) run = await untilStopped(fleet, run);
      answerAs(flags, run, describe(run));
      if (flags.jsonOut)
        await (await import("../host/replace-file.js")).replaceFile(flags.jsonOut, JSON.stringify(run));
      if (hopesFor && !flags.detach && !run.stage && run.phase !== hopesFor)
        setExitCode(run.develop_status === "interrupted" ? EXIT.interrupted : EXIT.failed);
    }),
  );
  return !isLocal;
}

async function untilStopped(fleet: FleetClient, run: RemoteRun): Promise<RemoteRun> {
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
