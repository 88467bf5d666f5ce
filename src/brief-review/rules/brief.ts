import { z } from "zod";
import type { Settings } from "../../config/rules/table.js";
import { normaliseLines } from "../../lib/text.js";
import type { Story } from "../../run/rules/story.js";

export const BRIEF_REVIEW = "brief-review";
export const MAX_ADDENDUM = 20_000;

/** The options of a run's brief review, in which an agent checks the story against the code before the coder starts. */
export const briefSchema = z.object({
  /** The commit of an earlier review, when only what has changed since is to be looked at. */
  since: z.string().nullable(),
  /** Whether a draft that has only facts goes to the coder without waiting for approval. */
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

/** Parses a draft into its items, and lists what is wrong with it. */
export function readDraft(draft: string): { items: BriefItem[]; problems: string[] } {
  const starts = [...draft.matchAll(ITEM)];
  const items = starts.map((start, index) => ({
    id: `${start[1]}${start[2]}`,
    kind: KINDS[start[1] as keyof typeof KINDS],
    text: draft.slice(start.index, starts[index + 1]?.index).trim(),
  }));
  const problems: string[] = [];
  const seen = new Set<string>();
  for (const { id, kind, text } of items) {
    if (seen.has(id)) problems.push(`${id} is given twice.`);
    seen.add(id);
    if (kind !== "fact" && !/\bBasis\W{0,2}:\W*\w/i.test(text))
      problems.push(`${id} does not end with "Basis:" and its grounds.`);
  }
  if (items.length === 0 && !/^\W*No change\b\W+\w/im.test(draft))
    problems.push('It has no item such as "- **F1. Title.** …", and does not say "No change" with a reason.');
  if (draft.length > MAX_ADDENDUM) problems.push(`It is over ${MAX_ADDENDUM} characters.`);
  return { items, problems };
}

/** Whether a draft can go to the coder without approval. */
export function canSkipApproval(draft: string, { passFacts }: Brief): boolean {
  // Any sign of a scope cut or a decision needs approval, even if it is not formatted as an item.
  return passFacts && readDraft(draft).problems.length === 0 && !/\b[SD]\d{1,3}\b|\bBasis\W{0,2}:/.test(draft);
}

export const approvalsSchema = z
  .array(z.looseObject({ base_sha: z.string().optional(), run_id: z.string().optional() }).catch({}))
  .catch([]);

/**
 * The brief review that a story needs before its coder starts at `sha`. If an earlier one was approved, only the
 * changes since then are reviewed.
 */
export function planBriefReview({ metadata }: Story, settings: Settings, sha: string): Brief | null {
  if (!settings.briefReview || !metadata.prd || metadata.github_issue_url) return null;
  const approved = approvalsSchema.parse(metadata.brief_review).at(-1)?.base_sha;
  if (approved === sha) return null;
  const since = approved && /^[0-9a-f]{7,64}$/.test(approved) ? approved : null;
  return { since, passFacts: settings.briefReviewAutoFacts || since !== null };
}

const HEADING = "## Brief review addendum";

/**
 * Appends an addendum under its own heading, so that it is not read as part of a list of criteria at the end of the
 * text.
 */
export function withAddendum(text: string, addendum: string | null): string {
  return addendum ? `${text.trimEnd()}\n\n${HEADING}\n\n${addendum}`.trimStart() : text;
}

/** What has been added to the end of a story's text; undefined if it was changed in any other way. */
export function findAppendedText(before: string, after: string): string | undefined {
  return after.startsWith(before) ? after.slice(before.length).replace(HEADING, "").trim() : undefined;
}

const DRAFT_START = "## Draft addendum";
const DRAFT_END = "## End of the draft";

/** Puts a draft between two headings, for the operator to edit in a human gate's description. */
export function frameDraft(draft: string): string {
  return `${DRAFT_START}\n\n${draft}\n\n${DRAFT_END}`;
}

/** Returns the text between the two headings, or undefined if either has been removed. */
export function unframeDraft(description: string): string | undefined {
  const lines = normaliseLines(description).split("\n");
  const first = lines.findIndex((line) => line.trim() === DRAFT_START);
  const last = lines.findLastIndex((line) => line.trim() === DRAFT_END);
  if (first === -1 || last <= first) return undefined;
  const draft = lines.slice(first + 1, last);
  return draft.join("\n").trim();
}
