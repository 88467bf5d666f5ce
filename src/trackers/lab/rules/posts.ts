import { InputError } from "../../../lib/errors.js";
import { fence, normaliseLines, printable, toOneLine } from "../../../lib/text.js";
import { isChatter } from "./chatter.js";
import { parseForms, saysFailed, splitLines, type Tag } from "./forms.js";
import { HUMAN_GATE } from "./labels.js";
import { type Move, TO_BLOCKED } from "./moves.js";
import { MAX_ATTEMPTS } from "./thread.js";

// Validates and renders the comments that we post, in the exact forms of docs/reference/lab.md.

export const MAX_COMMENT = 60_000;

interface Evidence {
  text: string;
  commit?: string | undefined;
  command?: string | undefined;
  result?: string | undefined;
  links?: readonly string[] | undefined;
}

type EvidencePost = { verb: "evidence" | "review" | "fail" } & Evidence;

export type Post =
  | { verb: "decision"; text: string }
  | EvidencePost
  | { verb: "handoff" | "requeue"; to: string; text: string }
  | { verb: "block"; text: string; action: string };

export function hasEvidence(post: Post): post is EvidencePost {
  return post.verb === "evidence" || post.verb === "review" || post.verb === "fail";
}

const VERBS: Record<Post["verb"], { tag: Tag; needs: string }> = {
  decision: { tag: "DECISION", needs: "the decision and its reason" },
  evidence: { tag: "EVIDENCE", needs: "" },
  review: { tag: "EVIDENCE", needs: "" },
  fail: { tag: "EVIDENCE", needs: "what failed, and how" },
  handoff: { tag: "HANDOFF", needs: "one concrete question or task" },
  requeue: { tag: "HANDOFF", needs: "one concrete question or task" },
  block: { tag: "BLOCKED", needs: "the blocker" },
};

/** Whether it is a `review` without content, which relies on what was posted earlier under the same claim. */
export function isEmptyReview(post: Post): boolean {
  return post.verb === "review" && !(post.text || post.commit || post.command || post.result || post.links?.length);
}

/** Returns the post with its text tidied. Throws an `InputError` if it breaks a rule. */
export function validatePost(given: Post): Post {
  const { tag, needs } = VERBS[given.verb];
  const post = { ...given, text: stripTag(given.text, tag) };
  if (needs && isChatter(post.text))
    throw new InputError(
      `${post.verb} needs ${needs}, and ${post.text ? "that is only an acknowledgment or news of progress" : "the text is empty"}.`,
    );
  if (post.verb === "block" && isChatter(post.action))
    throw new InputError("block needs the exact action that a human has to take. Give it with --action.");
  if (hasEvidence(post)) checkEvidence(post);
  const body = renderBody(post);
  if (body.length > MAX_COMMENT)
    throw new InputError(
      `The comment is over the limit of ${MAX_COMMENT} characters. Commit the bulk, and cite the commit.`,
    );
  const second = parseForms(body)[1];
  if (second)
    throw new InputError(
      `A line of the text starts with [${second.tag}], and would be read as that form. Post it apart, or quote it with ">".`,
    );
  return post;
}

/** Removes the tag from the start of a text, because a model often writes it itself. */
function stripTag(text: string, tag: Tag): string {
  const tidy = printable(normaliseLines(text)).trim();
  return tidy.replace(
    new RegExp(String.raw`^\[${tag}\]${tag === "HANDOFF" ? String.raw`(?: to=\S+)?` : ""}\s*`, "i"),
    "",
  );
}

function checkEvidence(post: EvidencePost): void {
  const { verb, text, commit, command, result, links = [] } = post;
  if (commit !== undefined && !/^[0-9a-f]{7,64}$/i.test(commit))
    throw new InputError("--commit takes a commit's hash, of seven digits or more.");
  const invalid = links.find((link) => /\s/.test(link) || !URL.canParse(link));
  if (invalid !== undefined) throw new InputError("--link takes one whole address, such as https://example.com/page.");
  if (verb === "fail" || isEmptyReview(post)) return;
  if (saysFailed(result)) throw new InputError('That result is a failure. Post it with "lab fail", which counts it.');
  const sourced = links.length > 0 || (!commit && !command && findLinks(text).length > 0);
  const parts = { "--commit": sourced || commit, "--command": sourced || command?.trim(), "--result": result?.trim() };
  const missing = Object.entries(parts).flatMap(([flag, value]) => (value ? [] : flag));
  if (missing.length > 0)
    throw new InputError(
      `Evidence has to be reproducible, and this lacks ${missing.join(", ")}. Give the commit, the command and its result; or a --link and what it shows.`,
    );
}

/** `notes` are the results of checking the post's links and its commit. */
export function renderBody(post: Post, notes: readonly string[] = []): string {
  const head = `[${VERBS[post.verb].tag}]${"to" in post ? ` to=${post.to}` : ""}`;
  const move = post.verb === "review" || post.verb === "fail" || post.verb === "requeue" ? toMove(post) : undefined;
  const paragraphs = [
    hasEvidence(post) ? renderFields(post) : "",
    closeFence(post.text),
    post.verb === "block" ? `Human action: ${printable(post.action).trim()}` : "",
    [...notes, ...(move ? [`next: state:${move.state}`] : [])].join("\n"),
  ];
  return `${head}\n${paragraphs.filter(Boolean).join("\n\n")}`;
}

function renderCommand(command: string): string {
  if (/^[\w ./=:,+-]*$/.test(command)) return `command: ${command}`;
  if (/[`\n]/.test(command)) return `command:\n${fence(command, "sh")}`;
  return `command: \`${command}\``;
}

function renderFields({ verb, commit, command, result }: EvidencePost): string {
  const run = printable(command ?? "").trim();
  return [
    ...(commit ? [`commit: ${commit}`] : []),
    ...(run ? [renderCommand(run)] : []),
    `result: ${verb === "fail" ? "failed" : toOneLine(result ?? "")}`,
  ].join("\n");
}

/** Closes a code fence that was left open, which would hide the lines that follow the text. */
function closeFence(text: string): string {
  const lines = splitLines(`${text}\n`);
  if (lines.at(-1)?.plain) return text;
  const bars = lines
    .slice(lines.findLastIndex(({ plain }) => plain) + 1)
    .flatMap(({ line }) => /^ {0,3}(`{3,}|~{3,})/.exec(line)?.[1] ?? []);
  return `${text}\n${bars[0]}`;
}

/** Compares two comments without the results of their link checks, which can differ from one try to the next. */
export function isSameComment(a: string, b: string): boolean {
  const normalise = (body: string) =>
    body
      .replace(/^(?:link|unchecked|commit): .*$/gm, "")
      .replace(/state:blocked$/, "state:ready")
      .replace(/\s+/g, " ")
      .trim();
  const commit = (body: string) => /^commit: (\w{7})/m.exec(body)?.[1]?.toLowerCase();
  const links = (body: string) => [...body.matchAll(/^link: (\S+)/gm)].map((match) => match[1]).join();
  return normalise(a) === normalise(b) && commit(a) === commit(b) && links(a) === links(b);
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

export function findLinks(text: string): string[] {
  const found = text.match(/\bhttps?:\/\/(?:[^\s<>"'`()[\]]|\([^\s<>()]{0,200}\)|\[[\da-f:.]{2,45}\]){1,2000}/gi) ?? [];
  return [...new Set(found.map((link) => link.replace(/[.,;:!?*_]{1,9}$/, "")))];
}

export function describeRequeue(repo: string, number: number, agent: string): string {
  return `run \`story-develop lab requeue ${number} --repo ${repo} --to ${agent} "<what to do next>"\`, or replace \`state:blocked\` and \`${HUMAN_GATE}\` with \`state:ready\``;
}

export function buildRepeatedFailurePost(advice: string): Post {
  return {
    verb: "block",
    text: `${MAX_ATTEMPTS} attempts in a row have failed. The evidence is above.`,
    action: `remove the cause or restate the task, then ${advice}.`,
  };
}

export function buildEndlessHandoffPost({ to, text }: { to: string; text: string }, advice: string): Post {
  return {
    verb: "block",
    text: `The issue has been handed to ${to} ${MAX_ATTEMPTS} times and is still not finished. It was about to be handed there again, with:\n\n${text.replace(/^/gm, "> ")}`,
    action: `settle what the agents keep passing on, then ${advice}.`,
  };
}
