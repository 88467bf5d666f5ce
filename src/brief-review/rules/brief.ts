import { z } from "zod";
import type { Settings } from "../../config/rules/table.js";
import { normaliseLines } from "../../lib/text.js";
import type { Story } from "../../run/rules/story.js";

export const BRIEF_REVIEW = "brief-review";
export const MAX_ADDENDUM = 20_000;

/** A run's brief review. */
export const briefSchema = z.object({
  /** The commit of an earlier review, when only what has changed since is to be looked at. */
  since: z.string().nullable(),
  /** Whether a draft of nothing but facts goes to the coder without being held. */
  passFacts: z.boolean(),
});
export type Brief = z.infer<typeof briefSchema>;

export interface BriefItem {
  id: string;
  kind: "scope cut" | "fact" | "decision";
  text: string;
}

const KINDS = { S: "scope cut", F: "fact", D: "decision" } as const;
const ITEM = /^[-*+] +\*{0,2}([SFD])(\d{1,3})\b/gm;

/** The items of a draft, and what keeps it from being one. */
export function readDraft(draft: string): { items: BriefItem[]; problems: string[] } {
  const starts = [...draft.matchAll(ITEM)];
  const items = starts.map((start, index) => ({
    id: `${start[1]}${start[2]}`,
    kind: KINDS[start[1] as keyof typeof KINDS],
    text: draft.slice(start.index, starts[index + 1]?.index).trim(),
  }));
  const problems = items.flatMap(({ id, kind, text }, index) => [
    ...(items.findIndex((other) => other.id === id) < index ? [`${id} is given twice.`] : []),
    ...(kind !== "fact" && !/\bBasis\W{0,2}:\W*\w/i.test(text)
      ? [`${id} does not end with "Basis:" and its grounds.`]
      : []),
  ]);
  if (items.length === 0 && !/^\W*No change\b\W+\w/im.test(draft))
    problems.push('It has no item such as "- **F1. Title.** …", and does not say "No change" with a reason.');
  if (draft.length > MAX_ADDENDUM) problems.push(`It is over ${MAX_ADDENDUM} characters.`);
  return { items, problems };
}

/** Whether a draft can go to the coder with nobody's approval. */
export function passesUnheld(draft: string, { passFacts }: Brief): boolean {
  // A scope cut or a decision counts however it is laid out.
  return passFacts && readDraft(draft).problems.length === 0 && !/\b[SD]\d{1,3}\b|\bBasis\W{0,2}:/.test(draft);
}

export const approvalsSchema = z
  .array(z.looseObject({ base_sha: z.string().optional(), run_id: z.string().optional() }).catch({}))
  .catch([]);

/** The review that a story needs before its coder starts at `sha`. One that was approved before needs only what has moved. */
export function briefFor({ metadata }: Story, settings: Settings, sha: string): Brief | null {
  if (!settings.briefReview || !metadata.prd || metadata.github_issue_url) return null;
  const approved = approvalsSchema.parse(metadata.brief_review).at(-1)?.base_sha;
  if (approved === sha) return null;
  const since = approved && /^[0-9a-f]{7,64}$/.test(approved) ? approved : null;
  return { since, passFacts: settings.briefReviewAutoFacts || since !== null };
}

const HEADING = "## Brief review addendum";

/** The heading ends any list of criteria that the text closes with. */
export function withAddendum(text: string, addendum: string | null): string {
  return addendum ? `${text.trimEnd()}\n\n${HEADING}\n\n${addendum}`.trimStart() : text;
}

/** What has been added to the end of a story's text; undefined if it was changed in any other way. */
export function appendedTo(before: string, after: string): string | undefined {
  return after.startsWith(before) ? after.slice(before.length).replace(HEADING, "").trim() : undefined;
}

const [OPENS, CLOSES] = ["## Draft addendum", "## End of the draft"];

/** A draft as a gate's description holds it, for the operator to edit. */
export function framed(draft: string): string {
  return `${OPENS}\n\n${draft}\n\n${CLOSES}`;
}

/** What is between the two headings now; undefined if either has been removed. */
export function unframed(description: string): string | undefined {
  const lines = normaliseLines(description).split("\n");
  const [first, last] = [
    lines.findIndex((line) => line.trim() === OPENS),
    lines.findLastIndex((line) => line.trim() === CLOSES),
  ];
  return first !== -1 && last > first
    ? lines
        .slice(first + 1, last)
        .join("\n")
        .trim()
    : undefined;
}
