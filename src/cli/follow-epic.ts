import type { EpicClient, EpicHandle, EpicReport } from "../client/index.js";
import { EXIT } from "../run/rules/endings.js";
import { describeEpicState, describeStoryState, drawEpic, summariseEpic } from "./epic-summary.js";
import { onInterrupt } from "./interrupt.js";
import { getInvocation, setExitCode } from "./invocation.js";
import { answerAs, say, writeJsonTo } from "./output.js";
import type { OutputFlags } from "./output-flags.js";
import { Progress } from "./progress.js";
import { withClient } from "./run-command.js";

interface EpicBehavior {
  /** Set by commands that start agents, so that Ctrl-C pauses the epic too. */
  pausesOnInterrupt?: boolean;
  /** The command succeeds however the epic ends. */
  ignoresOutcome?: boolean;
}

/** Starts or reaches an epic with `act`, shows its progress until it stops, prints it and sets the exit code. */
export async function followEpic(
  flags: OutputFlags,
  behavior: EpicBehavior,
  act: (epics: EpicClient) => Promise<EpicHandle>,
): Promise<void> {
  const progress = new Progress();
  const signal = onInterrupt();
  await withClient(async ({ epics }) => {
    const handle = await act(epics);
    if (flags.detach) return printEpic(flags, await handle.read());
    try {
      const epic = await handle.stopped({ onProgress: showProgress(progress), signal }).finally(progress.finish);
      await printEpic(flags, epic);
      if (!behavior.ignoresOutcome) setExitCode(epic.exit_code ?? EXIT.failed);
    } catch (error) {
      if (!signal.aborted) throw error;
      if (behavior.pausesOnInterrupt) await handle.pause();
      say(
        behavior.pausesOnInterrupt
          ? describeEpicPause(handle.id)
          : `It goes on. To follow it: story-develop attach ${handle.id}`,
      );
      await printEpic(flags, { ...(await handle.read()), exit_code: EXIT.interrupted });
      setExitCode(EXIT.interrupted);
    }
  }, progress.note);
}

export async function printEpic(flags: OutputFlags, epic: EpicReport): Promise<void> {
  if (flags.json) for (const line of summariseEpic(epic)) say(line);
  answerAs(flags, epic, summariseEpic(epic));
  await writeJsonTo(flags.jsonOut, epic);
}

function describeEpicPause(id: string): string {
  return [
    "Pausing. Turns and checks in progress finish and are kept, and nothing new starts.",
    `  story-develop resume ${id}   # go on; so does run`,
    `  story-develop cancel ${id}   # end them now`,
  ].join("\n");
}

/** A terminal gets the tree, redrawn as it changes. Any other output gets a line for each change. */
function showProgress(progress: Progress): (epic: EpicReport) => void {
  const shown = new Map<string, string>();
  return (epic) => {
    if (progress.isLive) {
      const tree = drawEpic(epic);
      const working = epic.stories.filter(({ state }) => state === "working" || state === "starting");
      const brief = [
        `${epic.title}: ${describeEpicState(epic)}`,
        ...working.map((story) => `  ${story.file}: ${describeStoryState(story)}`),
      ];
      return progress.redraw(tree.length < getInvocation().stderr.rows ? tree : brief);
    }
    const lines = epic.stories
      .filter(({ state }) => state !== "waiting")
      .map((story) => [story.file, `${describeStoryState(story)} ${story.pr_url ?? ""}`.trim()]);
    if (epic.state === "checking") lines.push([epic.title, "checking all the stories together"]);
    for (const [name = "", text = ""] of lines) {
      if (shown.get(name) !== text) progress.note(`${name}: ${text}`);
      shown.set(name, text);
    }
  };
}
