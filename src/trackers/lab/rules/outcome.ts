import type { Assignment } from "./assignment.js";
import { isChatter } from "./chatter.js";
import { type Form, isFailure, parseForms, readField } from "./forms.js";
import { findLinks } from "./posts.js";

const MAX_FORMS = 5;
const MAX_TEXT = 40_000;

export function readAction({ text }: Form): string | undefined {
  return readField(text, "(?:human )?action(?: required)?");
}

/** The forms that an agent ended its turn with, and the problems that keep them from being posted. */
export function readOutcome(text: string, { others }: Assignment): { forms: Form[]; problems: string[] } {
  const forms = parseForms(text, others).filter(({ tag }) => tag !== "CLAIM");
  const problems = forms.flatMap((form, index) => {
    const ends = form.tag === "HANDOFF" || form.tag === "BLOCKED" || isFailure(form);
    const problem =
      findProblem(form, others) ??
      (ends && index < forms.length - 1 ? "ends your turn, so it has to come last" : undefined);
    return problem ? `[${form.tag}] ${problem}.` : [];
  });
  if (forms.some(isFailure) && forms.filter(({ tag }) => tag === "EVIDENCE").length > 1)
    problems.push("A failure is a turn's only [EVIDENCE]. Put the rest into it.");
  if (forms.length === 0) problems.push("No line starts with [DECISION], [EVIDENCE], [HANDOFF] or [BLOCKED].");
  if (forms.length > MAX_FORMS) problems.push(`There are ${forms.length} forms, and the limit is ${MAX_FORMS}.`);
  return { forms, problems };
}

function findProblem(form: Form, others: readonly string[]): string | undefined {
  const { tag, agent, text } = form;
  if (isChatter(text)) return "says nothing of substance";
  if (text.length > MAX_TEXT) return `is over ${MAX_TEXT} characters: put the bulk in a file`;
  if (tag === "HANDOFF" && !others.includes(agent ?? ""))
    return others.length > 0
      ? `has to name exactly one of ${others.join(", ")}, as to=NAME`
      : "has no other agent to go to";
  if (tag === "BLOCKED" && isChatter(readAction(form) ?? ""))
    return 'needs a line "action: <exactly what a human has to do>"';
  if (tag !== "EVIDENCE" || isFailure(form)) return undefined;
  const isSourced = readField(text, "command")?.trim() || findLinks(text).length > 0;
  return isSourced && readField(text, "result") ? undefined : 'needs a "result:" line, and a "command:" line or a link';
}
