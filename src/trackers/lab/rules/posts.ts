import { InputError } from "../../../lib/errors.js";
import { fence, normaliseLines, oneLine, printable } from "../../../lib/text.js";
import { formsIn, saysFailed, splitLines, type Tag } from "./forms.js";
import { HUMAN_GATE } from "./labels.js";
import { type Move, TO_BLOCKED } from "./moves.js";
import { STRIKES } from "./thread.js";

// What we write on an issue, in the exact forms of docs/reference/lab.md.

export const MAX_COMMENT = 60_000;

export interface Evidence {
  text: string;
  commit?: string | undefined;
  command?: string | undefined;
  result?: string | undefined;
  links?: readonly string[] | undefined;
}

export type Post =
  | { verb: "decision"; text: string }
  | ({ verb: "evidence" | "review" | "fail" } & Evidence)
  | { verb: "handoff" | "requeue"; to: string; text: string }
  | { verb: "block"; text: string; action: string };

const VERBS: Record<Post["verb"], { tag: Tag; needs: string }> = {
  decision: { tag: "DECISION", needs: "the decision and its reason" },
  evidence: { tag: "EVIDENCE", needs: "" },
  review: { tag: "EVIDENCE", needs: "" },
  fail: { tag: "EVIDENCE", needs: "what failed, and how" },
  handoff: { tag: "HANDOFF", needs: "one concrete question or task" },
  requeue: { tag: "HANDOFF", needs: "one concrete question or task" },
  block: { tag: "BLOCKED", needs: "the blocker" },
};

const CHATTER = new RegExp(
  `^(?:(?:i|we|m|am|re|are|ll|will|ve|still|now|just|currently) ){0,4}(?:${[
    "ok(?:ay)?|k|ack(?:nowledged)?|thanks?(?: you)?|thx|noted|got it|understood|roger(?: that)?|sure|yes|yep|hi|hello",
    "done|finished|wip|todo|tbd|n a|lgtm|sounds good|will do|on it|ping|bump|update|status(?: update)?|no updates?",
    "(?:work )?in progress|making progress|progress update|almost (?:done|there)|stay tuned|more|one moment|stand by",
    "(?:will )?(?:update|report back|get back to you|keep you posted)",
    "(?:start(?:ing|ed)?|begin(?:ning)?|continuing|work(?:ing)?|look(?:ing)?|investigating|tak(?:e|ing) a look|claim(?:ing|ed)|picking)(?: work)?(?: (?:on|at|into))?(?: (?:it|this|that|(?:the|this) (?:issue|task)))?(?: up)?",
  ].join("|")})(?: (?:now|soon|shortly|later|yet|today|right now))?$`,
);

/** Whether it has no words, or none but acknowledgments and news of progress. */
export function isChatter(text: string): boolean {
  const phrases = text.toLowerCase().split(/[.,;:!?\n…–—]+| - /);
  const words = phrases.map((phrase) => phrase.replace(/[^\p{L}\p{N}]+/gu, " ").trim());
  return words.every((phrase) => /^\d?$/.test(phrase) || CHATTER.test(phrase));
}

/** A `review` with nothing to say rests on what has been posted under its claim. */
export function isBare(post: Post): boolean {
  return post.verb === "review" && !(post.text || post.commit || post.command || post.result || post.links?.length);
}

/** The post with its text tidied. Throws if it breaks a rule. */
export function checked(given: Post): Post {
  const { tag, needs } = VERBS[given.verb];
  const post = { ...given, text: withoutTag(given.text, tag) };
  if (needs && isChatter(post.text))
    throw new InputError(
      `${post.verb} needs ${needs}, and ${post.text ? "that is only an acknowledgment or news of progress" : "the text is empty"}.`,
    );
  if (post.verb === "block" && isChatter(post.action))
    throw new InputError("block needs the exact action that a human has to take. Give it with --action.");
  if (post.verb === "evidence" || post.verb === "review" || post.verb === "fail") checkEvidence(post);
  const body = renderBody(post);
  if (body.length > MAX_COMMENT)
    throw new InputError(
      `The comment is over the limit of ${MAX_COMMENT} characters. Commit the bulk, and cite the commit.`,
    );
  const second = formsIn(body)[1];
  if (second)
    throw new InputError(
      `A line of the text starts with [${second.tag}], and would be read as that form. Post it apart, or quote it with ">".`,
    );
  return post;
}

/** A model often writes the form's first line itself. */
function withoutTag(text: string, tag: Tag): string {
  const tidy = printable(normaliseLines(text)).trim();
  return tidy.replace(
    new RegExp(String.raw`^\[${tag}\]${tag === "HANDOFF" ? String.raw`(?: to=\S+)?` : ""}\s*`, "i"),
    "",
  );
}

function checkEvidence(post: Post & Evidence): void {
  const { verb, text, commit, command, result, links = [] } = post;
  if (commit !== undefined && !/^[0-9a-f]{7,64}$/i.test(commit))
    throw new InputError("--commit takes a commit's hash, of seven digits or more.");
  const odd = links.find((link) => /\s/.test(link) || !URL.canParse(link));
  if (odd !== undefined) throw new InputError("--link takes one whole address, such as https://example.com/page.");
  if (verb === "fail" || isBare(post)) return;
  if (saysFailed(result)) throw new InputError('That result is a failure. Post it with "lab fail", which counts it.');
  const sourced = links.length > 0 || (!commit && !command && linksIn(text).length > 0);
  const parts = { "--commit": sourced || commit, "--command": sourced || command?.trim(), "--result": result?.trim() };
  const missing = Object.entries(parts).flatMap(([flag, value]) => (value ? [] : flag));
  if (missing.length > 0)
    throw new InputError(
      `Evidence has to be reproducible, and this lacks ${missing.join(", ")}. Give the commit, the command and its result; or a --link and what it shows.`,
    );
}

/** `notes` are the lines that say what came of checking its links and its commit. */
export function renderBody(post: Post, notes: readonly string[] = []): string {
  const head = `[${VERBS[post.verb].tag}]${"to" in post ? ` to=${post.to}` : ""}`;
  const move = post.verb === "review" || post.verb === "fail" || post.verb === "requeue" ? toMove(post) : undefined;
  const paragraphs = [
    post.verb === "evidence" || post.verb === "review" || post.verb === "fail" ? renderFields(post) : "",
    closed(post.text),
    post.verb === "block" ? `Human action: ${printable(post.action).trim()}` : "",
    [...notes, ...(move ? [`next: state:${move.state}`] : [])].join("\n"),
  ];
  return `${head}\n${paragraphs.filter(Boolean).join("\n\n")}`;
}

function renderFields({ verb, commit, command, result }: Post & Evidence): string {
  const run = printable(command ?? "").trim();
  const shown = /^[\w ./=:,+-]*$/.test(run) ? ` ${run}` : /[`\n]/.test(run) ? `\n${fence(run, "sh")}` : ` \`${run}\``;
  return [
    ...(commit ? [`commit: ${commit}`] : []),
    ...(run ? [`command:${shown}`] : []),
    `result: ${verb === "fail" ? "failed" : oneLine(result ?? "")}`,
  ].join("\n");
}

/** A fence that was left open would swallow the lines after it. */
function closed(text: string): string {
  const lines = splitLines(`${text}\n`);
  if (lines.at(-1)?.plain) return text;
  const bars = lines
    .slice(lines.findLastIndex(({ plain }) => plain) + 1)
    .flatMap(({ line }) => /^ {0,3}(`{3,}|~{3,})/.exec(line)?.[1] ?? []);
  return `${text}\n${bars[0]}`;
}

/** A link can answer differently the second time, and it is still the same comment. */
export function isSameComment(a: string, b: string): boolean {
  const gist = (body: string) =>
    body
      .replace(/^(?:link|unchecked|commit): .*$/gm, "")
      .replace(/state:blocked$/, "state:ready")
      .replace(/\s+/g, " ")
      .trim();
  const commit = (body: string) => /^commit: (\w{7})/m.exec(body)?.[1]?.toLowerCase();
  const links = (body: string) => [...body.matchAll(/^link: (\S+)/gm)].map((match) => match[1]).join();
  return gist(a) === gist(b) && commit(a) === commit(b) && links(a) === links(b);
}

export function toMove(post: Post): Move | undefined {
  switch (post.verb) {
    case "handoff":
      return { state: "ready", owner: post.to.toLowerCase() };
    case "requeue":
      return { state: "ready", owner: post.to.toLowerCase(), gated: false };
    case "review":
      return { state: "review" };
    case "fail":
      return { state: "ready" };
    case "block":
      return TO_BLOCKED;
    default:
      return undefined;
  }
}

export function linksIn(text: string): string[] {
  const found = text.match(/\bhttps?:\/\/(?:[^\s<>"'`()[\]]|\([^\s<>()]{0,200}\)|\[[\da-f:.]{2,45}\]){1,2000}/gi) ?? [];
  return [...new Set(found.map((link) => link.replace(/[.,;:!?*_]{1,9}$/, "")))];
}

export function requeueAdvice(repo: string, number: number, agent: string): string {
  return `run \`story-develop lab requeue ${number} --repo ${repo} --to ${agent} "<what to do next>"\`, or replace \`state:blocked\` and \`${HUMAN_GATE}\` with \`state:ready\``;
}

export function strikeOut(advice: string): Post {
  return {
    verb: "block",
    text: `${STRIKES} attempts in a row have failed. The evidence is above.`,
    action: `remove the cause or restate the task, then ${advice}.`,
  };
}

export function endlessHandoff({ to, text }: { to: string; text: string }, advice: string): Post {
  return {
    verb: "block",
    text: `The issue has been handed to ${to} ${STRIKES} times and is still not finished. It was about to be handed there again, with:\n\n${text.replace(/^/gm, "> ")}`,
    action: `settle what the agents keep passing on, then ${advice}.`,
  };
}
