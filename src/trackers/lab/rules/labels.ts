import { InputError } from "../../../lib/errors.js";
import { clip } from "../../../lib/text.js";
import { slug } from "../../../run/rules/identity.js";

export const STATES = ["ready", "claimed", "review", "blocked"] as const;
export const PRIORITIES = ["P0", "P1", "P2"] as const;
export const KINDS = ["build", "research", "creative", "ops"] as const;
export const HUMAN_GATE = "human-gate";

export type State = (typeof STATES)[number];
export type Priority = (typeof PRIORITIES)[number];
export type Kind = (typeof KINDS)[number];

export interface Label {
  id: number;
  name: string;
}

export interface NewLabel {
  name: string;
  color: string;
  description: string;
}

const buildLabels = (color: string, descriptions: Record<string, string>): NewLabel[] =>
  Object.entries(descriptions).map(([name, description]) => ({ name, color, description }));

export const LOOP_LABELS: readonly NewLabel[] = [
  ...buildLabels("#0e8a16", { "state:ready": "Its owner may claim it" }),
  ...buildLabels("#fbca04", { "state:claimed": "Its owner is at work" }),
  ...buildLabels("#5319e7", { "state:review": "Finished; a human closes or requeues it" }),
  ...buildLabels("#b60205", { "state:blocked": "Stopped until a human acts", [HUMAN_GATE]: "No agent takes it up" }),
  ...buildLabels("#d93f0b", { "priority:P0": "First", "priority:P1": "Second", "priority:P2": "Third" }),
  ...buildLabels("#c5def5", {
    "kind:build": "Change the code",
    "kind:research": "Find something out",
    "kind:creative": "Write or design something",
    "kind:ops": "Operate or maintain something",
  }),
];

export function buildAgentLabel(agent: string): NewLabel {
  return { name: `agent:${agent}`, color: "#1d76db", description: `The next to act is ${agent}` };
}

/** Normalises a label's name, so that `State: Ready` matches `state:ready`. */
export function toLabelKey(name: string): string {
  return name
    .trim()
    .toLowerCase()
    .replace(/\s*:\s*/, ":");
}

export function listLabelValues(prefix: string, labels: readonly Pick<Label, "name">[]): string[] {
  const keys = labels.map(({ name }) => toLabelKey(name)).filter((key) => key.startsWith(`${prefix}:`));
  return [...new Set(keys.map((key) => key.slice(prefix.length + 1)))].sort();
}

/** What an issue's labels say. Whoever edits them by hand can leave any number of owners and states. */
export interface LabelState {
  owners: string[];
  states: string[];
  gated: boolean;
  priority: Priority | null;
  kind: Kind | null;
}

export function readLabelState(labels: readonly Label[]): LabelState {
  return {
    owners: listLabelValues("agent", labels),
    states: listLabelValues("state", labels),
    gated: labels.some(({ name }) => toLabelKey(name) === HUMAN_GATE),
    priority: PRIORITIES.find((each) => listLabelValues("priority", labels).includes(each.toLowerCase())) ?? null,
    kind: KINDS.find((each) => listLabelValues("kind", labels).includes(each)) ?? null,
  };
}

/**
 * Normalises and validates an agent's name. It has to be valid in a label, a comment's first line and a branch name.
 */
export function parseAgentName(given: string): string {
  const name = toLabelKey(given).replace(/^(?:agent:|@)/, "");
  if (/^[a-z0-9](?:[\w.-]{0,38}[a-z0-9])?$/.test(name) && !/\.\.|\.lock$/.test(name)) return name;
  throw new InputError(
    `${JSON.stringify(clip(given, 60))} is not one agent's name. That is up to 40 letters, digits, dots, hyphens and underscores.`,
  );
}

export function makeLabBranchName(agent: string, { number, title }: { number: number; title: string }): string {
  return `${agent}/${number}-${slug(title, 50)}`;
}

/** The agent that owns a branch, if the branch is named for this issue. */
export function findBranchAgent(branch: string, number: number): string | undefined {
  return new RegExp(`^([^/]+)/${number}-[^/]+$`).exec(branch)?.[1]?.toLowerCase();
}
