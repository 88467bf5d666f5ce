import { normaliseLines } from "../../../lib/text.js";

// Parses the five forms of comment, such as `[HANDOFF] to=name`, allowing for the ways that people and models vary
// them.

export const TAGS = ["CLAIM", "DECISION", "EVIDENCE", "HANDOFF", "BLOCKED"] as const;
export type Tag = (typeof TAGS)[number];

export interface Form {
  tag: Tag;
  /** The agent that a claim or a handoff names. Null unless it names exactly one. */
  agent: string | null;
  text: string;
}

/** Whitespace and Markdown emphasis, which may surround any part of a form's first line. */
const EMPHASIS = String.raw`[\s*_\x60\\]{0,20}`;
const TAG = new RegExp(
  String.raw`^ {0,3}(?:#{1,6}\s|[-*]\s|\d\d?[.)]\s|\p{Extended_Pictographic}\uFE0F?)?${EMPHASIS}[[［]${EMPHASIS}(${TAGS.join("|")}|HAND[ -]OFF)(?![a-z-])([^\]］]{0,100})[\]］](?!\()(.*)`,
  "iu",
);
const NAME = String.raw`["'\x60*]{0,3}@?(?:agent:\s?)?([a-z0-9](?:[\w.-]{0,38}[a-z0-9])?)["'\x60*_]{0,3}`;
const KEYED = new RegExp(
  String.raw`^(?:(?:to|agent|by)\b${EMPHASIS}[=:]?|[-=]?>|→|=|(?=@))${EMPHASIS}${NAME}(.*)`,
  "i",
);
const LEADING = new RegExp(`^${NAME}(.*)`, "i");
const SENDER = new RegExp(
  String.raw`^(?:from\b${EMPHASIS}[=:]?${EMPHASIS}${NAME}[\s,;]{1,5}|${NAME}\s{0,5}(?=[-=]?>|→))`,
  "i",
);
const SECOND = new RegExp(String.raw`^\s{0,5}(?:[,/&+|]|(?:and|or)\s|to\s?=|(?=@))\s{0,5}${NAME}`, "i");

/** Splits a text into lines. A line is `plain` unless it is quoted or in a code fence. */
export function splitLines(text: string): { line: string; plain: boolean }[] {
  let open = "";
  return text.split("\n").map((line) => {
    const [, bar = "", rest = ""] = /^ {0,3}(`{3,}|~{3,})(.*)/.exec(line) ?? [];
    const inside = open !== "";
    if (inside && bar.startsWith(open) && !rest.trim()) open = "";
    else if (!inside && !rest.includes("`")) open = bar;
    return { line, plain: !inside && !open && !/^\s*>/.test(line) };
  });
}

/**
 * Finds the forms in a comment. A model may write several, put its own words before them, or fence the whole comment.
 */
export function parseForms(body: string, agents: readonly string[] = []): Form[] {
  const text = stripFence(
    normaliseLines(body)
      .replace(/[\u200B\u2060]/g, "")
      .replaceAll("\u00A0", " ")
      .trim(),
  );
  const sections: { tag: Tag; lines: string[] }[] = [];
  for (const { line, plain } of splitLines(text)) {
    const match = plain ? TAG.exec(line) : null;
    const [, word, inside = "", after = ""] = match ?? [];
    const tag = TAGS.find((each) => each === word?.toUpperCase().replace(/[ -]/, ""));
    // Words inside the brackets must name an agent: "[HANDOFF to=x]" is a form, and "[Decision tree]" is not.
    const fits = tag && (!/\w/.test(inside) || KEYED.test(stripEmphasis(inside)));
    if (fits) sections.push({ tag, lines: [`${stripEmphasis(inside)} ${stripEmphasis(after)}`] });
    else sections.at(-1)?.lines.push(line);
  }
  return sections.map(({ tag, lines }) => parseForm(tag, lines.join("\n").trim(), agents));
}

function stripFence(text: string): string {
  const [first = "", ...inner] = text.split("\n");
  const bar = /^(`{3,9})\w*$/.exec(first.trim())?.[1];
  return bar && inner.findIndex((line) => line.trim().startsWith(bar)) === inner.length - 1
    ? inner.slice(0, -1).join("\n")
    : text;
}

function stripEmphasis(text: string): string {
  return text.replace(/^[*_`\\]*[\s:–—]*(?:-\s+)?/, "");
}

/** `agents` is needed to tell a name from an ordinary word, as in "to=timmy, thanks". */
function parseForm(tag: Tag, text: string, agents: readonly string[]): Form {
  if (tag !== "CLAIM" && tag !== "HANDOFF") return { tag, agent: null, text };
  const [first = "", ...more] = text.split("\n");
  const head = first
    .trim()
    .replace(/^[*_`]+/, "")
    .replace(SENDER, "");
  const keyed = KEYED.exec(head);
  const [, name = "", rest = ""] = keyed ?? LEADING.exec(head) ?? [];
  const agent = name.toLowerCase();
  const second = SECOND.exec(rest)?.[1]?.toLowerCase() ?? "";
  const namesAgent = keyed !== null || agents.includes(agent);
  const namesAnother = second !== agent && agents.includes(second);
  if (!namesAgent || namesAnother) return { tag, agent: null, text };
  return { tag, agent, text: [rest.replace(/^[\s:.,–—-]+/, ""), ...more].join("\n").trim() };
}

/** The value of the first `name: value`, ignoring emphasis and list marks. The value may be in a code fence below. */
export function readField(text: string, name: string): string | undefined {
  const pattern = new RegExp(
    String.raw`(?:^(?:\d\d?[.)])?|[,;|]|=\S{1,80}\s)[\s*_\x60+-]{0,10}(?:${name})[\s*_\x60]{0,10}[:=](?:[*_]{1,3}(?=\s))?(.*)`,
    "i",
  );
  const lines = splitLines(stripFence(text));
  const fields = lines.map(({ line, plain }) => (plain ? pattern.exec(line) : null));
  // A command can contain something that looks like a field, so a field at the start of a line is preferred.
  const own = fields.findIndex((field) => field?.index === 0);
  const at = own === -1 ? fields.findIndex(Boolean) : own;
  const value = fields[at]?.[1]?.trim();
  if (value !== "") return value?.replace(/^(`{1,3}) ?([^`]*?) ?\1$/, "$2");
  const below = lines.slice(at + 1);
  const end = below.findIndex(({ plain }) => plain);
  return below
    .slice(1, end === -1 ? -1 : Math.max(0, end - 1))
    .map(({ line }) => line)
    .join("\n");
}

/** Whether a result reports a failure. "failed (exit 2)" and "failed to build" do, and "failed tests: 0" does not. */
export function saysFailed(result: string | undefined): boolean {
  return /^[^\p{L}\p{N}]{0,10}fail(?:ed|ure)?[\s*_`"']{0,5}(?:$|[,.;!(|–—]|- |:(?! ?0\b)|\w+=|(?<= )(?:to|with|because|on|at|after|in|due|again|twice)\b)/iu.test(
    result ?? "",
  );
}

export function isFailure({ tag, text }: Form): boolean {
  return tag === "EVIDENCE" && saysFailed(readField(text, "result"));
}

/**
 * Reads the `next: state:…` line that ends our comment when the form alone does not imply the next state. It lets any
 * host finish the move.
 */
export function getNextState({ tag, text }: Form): "ready" | "review" | undefined {
  const lastLine = tag === "EVIDENCE" || tag === "HANDOFF" ? text.slice(text.lastIndexOf("\n") + 1) : "";
  return (["ready", "review"] as const).find((state) => lastLine === `next: state:${state}`);
}
