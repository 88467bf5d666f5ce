import type { EpicReport, EpicStoryReport } from "../client/index.js";
import { hasPassed } from "../epics/rules/epic.js";
import { drawTree } from "../epics/rules/layout.js";
import { clip, formatUsd, toOneLine } from "../lib/text.js";
import { table } from "./table.js";

/** The stories that need the operator are explained one by one, up to this many. */
const MAX_EXPLAINED = 10;

export function describeStoryState({ state, detail, develop_status: status }: EpicStoryReport): string {
  if (state === "working") return detail.replace(/ \(.*?\)/, "");
  if (state === "waiting") return clip(`waits ${detail}`, 40);
  if (state === "stopped") return `stopped as ${status}`;
  if (state !== "delivered") return state;
  return `${status === "approved" ? state : `delivered as ${status}`}${detail && `; ${detail}`}`;
}

export function describeEpicState({ state, stories, cost_usd, max_cost_usd }: EpicReport): string {
  const delivered = stories.filter((story) => story.state === "delivered").length;
  const ceiling = max_cost_usd === null ? "" : ` of ${formatUsd(max_cost_usd)}`;
  return `${state}, ${delivered} of ${stories.length} delivered, ${formatUsd(cost_usd)}${ceiling}`;
}

/** An epic's heading, and its stories as a tree. */
export function drawEpic(epic: EpicReport): string[] {
  const rows = drawTree(epic.stories).map(({ story, prefix, others }) => [
    prefix + clip(toOneLine(story.file), 50),
    story.run_id ?? "",
    describeStoryState(story),
    story.run_id ? formatUsd(story.cost_usd) : "",
    story.pr_url ?? (story.state === "delivered" ? (story.branch ?? "") : ""),
    others.length > 0 ? `(after ${clip(story.depends_on.join(", "), 80)})` : "",
  ]);
  return [`${epic.title} (${epic.epic_id}): ${describeEpicState(epic)}`, ...table(rows)];
}

/** The tree, and then what needs the operator, with the commands that go on. */
export function summariseEpic(epic: EpicReport): string[] {
  const { gate, stories } = epic;
  const isHalted = epic.state === "paused" || epic.state === "cancelled";
  const needy = stories.filter(
    ({ state }) => state === "refused" || state === "outdated" || (state === "stopped" && !isHalted),
  );
  // One cause, such as a missing token, can refuse every story.
  const distinct = needy.filter(
    ({ state, detail }, index) => state !== "refused" || needy.findIndex((other) => other.detail === detail) === index,
  );
  const lines = [...drawEpic(epic), ...distinct.slice(0, MAX_EXPLAINED).flatMap((story) => explainStory(epic, story))];
  if (gate?.message) lines.push("", gate.message);
  if (gate && !hasPassed(gate) && gate.run_id)
    lines.push(`  story-develop dump ${gate.run_id}   # the checks' output, on commit ${gate.commit?.slice(0, 12)}`);
  const isAtCeiling = epic.max_cost_usd !== null && epic.cost_usd >= epic.max_cost_usd && !gate;
  if (epic.exit_code !== null && (isHalted || isAtCeiling))
    lines.push("", `To go on: story-develop resume ${epic.epic_id}${isAtCeiling ? " --max-cost-usd USD" : ""}`);
  return lines;
}

function explainStory({ epic_id }: EpicReport, { file, state, detail, run_id }: EpicStoryReport): string[] {
  const advice: Partial<Record<EpicStoryReport["state"], string>> = {
    refused: `story-develop resume ${epic_id}   # try again`,
    outdated: `story-develop redevelop ${run_id}   # develop it as it is now, on a new branch`,
    stopped: `story-develop attach ${run_id}   # see its choices; the stories after it go on once it is delivered`,
  };
  return ["", `${file}: ${detail}`, `  ${advice[state]}`];
}
