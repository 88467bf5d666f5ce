import { normaliseLines } from "../text.js";

// Reads the five comment forms as people and models type them.

export const TAGS = ["CLAIM", "DECISION", "EVIDENCE", "HANDOFF", "BLOCKED"] as const;
export type Tag = (typeof TAGS)[number];

export interface Form {
  tag: Tag;
  /** Of a claim or a handoff. Null unless it names exactly one. */
  agent: string | null;
  text: string;
}

const DRESS = String.raw`[\s*_\x60\\]{0,20}`;
const TAG = new RegExp(
  String.raw`^ {0,3}(?:#{1,6}\s|[-*]\s|\p{Extended_Pictographic}\uFE0F?)?${DRESS}[[［]${DRESS}(${TAGS.join("|")}|HAND[ -]OFF)(?![a-z-])([^\]］]{0,100})[\]］](?!\()(.*)`,
  "iu",
);
const NAME = String.raw`["'\x60*]{0,3}@?(?:agent:\s?)?([a-z0-9](?:[\w.-]{0,38}[a-z0-9])?)["'\x60*_]{0,3}`;
const KEYED = new RegExp(String.raw`^(?:(?:to|agent|by)\b${DRESS}[=:]?|[-=]?>|→|=|(?=@))${DRESS}${NAME}(.*)`, "i");
const ALONE = new RegExp(`^${NAME}[.:]?()$`, "i");
const SECOND_NAME = /^\s*(?:(?:[,/&+|]|(?:and|or)\s)\s*@?[\w.-]+\s*(?:$|[,/&+|])|to\s*=|@\w)/i;

/** A text's lines, less those that are quoted or in a code fence. */
export function linesOf(text: string): { line: string; plain: boolean }[] {
  let open = "";
  return text.split("\n").map((line) => {
    const [, bar = "", rest = ""] = /^ {0,3}(`{3,}|~{3,})(.*)/.exec(line) ?? [];
    const inside = open !== "";
    if (inside && bar.startsWith(open) && !rest.trim()) open = "";
    else if (!inside && !rest.includes("`")) open = bar;
    return { line, plain: !inside && !open && !/^\s*>/.test(line) };
  });
}

/** A model may put several forms in one comment, words of its own before them, or a fence around it all. */
export function formsIn(body: string): Form[] {
  const whole = normaliseLines(body)
    .replace(/[\u200B\u2060]/g, "")
    .replaceAll("\u00A0", " ")
    .trim();
  const text = /^(`{3,})\w*\n([\s\S]*)\n\1$/.exec(whole)?.[2] ?? whole;
  const sections: { tag: Tag; lines: string[] }[] = [];
  for (const { line, plain } of linesOf(text)) {
    const [, word, inside = "", after = ""] = (plain && TAG.exec(line)) || [];
    const tag = TAGS.find((each) => each === word?.toUpperCase().replace(/[ -]/, ""));
    // "[Decision tree]" is no form, and "[HANDOFF to=x]" is one.
    const fits = tag && (!/\w/.test(inside) || KEYED.test(undressed(inside)));
    if (fits) sections.push({ tag, lines: [`${undressed(inside)} ${undressed(after)}`] });
    else sections.at(-1)?.lines.push(line);
  }
  return sections.map(({ tag, lines }) => formOf(tag, lines.join("\n").trim()));
}

function undressed(text: string): string {
  return text.replace(/^[*_`\\]*[\s:–—]*(?:-\s+)?/, "");
}

function formOf(tag: Tag, text: string): Form {
  if (tag !== "CLAIM" && tag !== "HANDOFF") return { tag, agent: null, text };
  const [first = "", ...more] = text.split("\n");
  const head = first.trim().replace(/^[*_`]+/, "");
  const [, agent, rest = ""] = KEYED.exec(head) ?? ALONE.exec(head) ?? [];
  if (!agent || SECOND_NAME.test(rest)) return { tag, agent: null, text };
  return { tag, agent: agent.toLowerCase(), text: [rest.replace(/^[\s:.,–—-]+/, ""), ...more].join("\n").trim() };
}

/** The value of the first `name: value` line, through any emphasis or list mark. */
export function fieldOf(text: string, name: string): string | undefined {
  const pattern = new RegExp(
    String.raw`^[\s*_\x60+-]{0,10}(?:${name})[\s*_\x60]{0,10}[:=](?:[*_]{1,3}(?=\s))?(.*)`,
    "i",
  );
  const values = linesOf(text).flatMap(({ line, plain }) => (plain && pattern.exec(line)?.slice(1)) || []);
  return values[0]?.trim().replace(/^(`+)\s?(.*?)\s?\1$/, "$2");
}

export function saysFailed(result: string | undefined): boolean {
  return /^[^\p{L}\p{N}]*fail(?:ed|ure)?(?![\p{L}\p{N}=]|:? ?0\b)/iu.test(result ?? "");
}

export function isFailure({ tag, text }: Form): boolean {
  return tag === "EVIDENCE" && saysFailed(fieldOf(text, "result"));
}

/** Evidence alone moves no label. Ours says on its last line when it is to, so that any host can finish the move. */
export function nextOf({ tag, text }: Form): "ready" | "review" | undefined {
  const said = tag === "EVIDENCE" ? text.slice(text.lastIndexOf("\n") + 1) : "";
  return (["ready", "review"] as const).find((state) => said === `next: state:${state}`);
}
