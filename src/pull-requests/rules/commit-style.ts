import { z } from "zod";

// Fits a commit's subject or a PR's title to the habits of the repo.

export const commitStyleSchema = z.object({
  /** `conventional` is `feat(scope): text`, and `prefixed` is `area: text`. */
  convention: z.enum(["plain", "conventional", "prefixed"]),
  startsInLowerCase: z.boolean(),
  /** Recent subjects, for the coder to follow. */
  examples: z.array(z.string()),
});
export type CommitStyle = z.infer<typeof commitStyleSchema>;

export const PLAIN_STYLE: CommitStyle = { convention: "plain", startsInLowerCase: false, examples: [] };

export const COMMITLINT_CONFIG = /^(?:\.commitlintrc(?:\.\w+)?|commitlint\.config\.\w+)$/;

const CONVENTIONAL = /^(?:feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(?:\([^)]+\))?!?: /;
const PREFIXED = /^[\w./,*-]+(?:\([^)]+\))?!?: /;
const SAYS_NOTHING = /^(?:(?:initial|first) commit|init|(?:release |bump (?:version )?(?:to )?)?v?\d+\.\d+\S*)$/i;
const MAX_EXAMPLES = 8;

/** A habit is what most of the recent subjects do. */
export function detectCommitStyle(recent: readonly string[], hasCommitlint: boolean): CommitStyle {
  const subjects = recent.filter((subject) => !SAYS_NOTHING.test(subject));
  const isUsual = (pattern: RegExp, among = subjects) =>
    among.filter((subject) => pattern.test(subject)).length > among.length / 2;
  const isConventional = hasCommitlint || isUsual(CONVENTIONAL);
  const convention = isConventional ? "conventional" : isUsual(PREFIXED) ? "prefixed" : "plain";
  const texts = subjects.map((subject) => subject.replace(PREFIXED, ""));
  return {
    convention,
    startsInLowerCase: hasCommitlint || (convention !== "plain" && isUsual(/^[a-z]/, texts)),
    examples: subjects.slice(0, MAX_EXAMPLES).map((subject) => subject.slice(0, 100)),
  };
}

const TYPES: [RegExp, string][] = [
  [/^(?:document|explain|describe)\b|\b(?:readme|docs|documentation|typo)\b/i, "docs"],
  [/^(?:fix|repair|correct|prevent|stop|handle|avoid)\w*\b|\b(?:bug|crash(?:es)?|wrong|broken)\b/i, "fix"],
  [/^(?:refactor|rename|extract|move|simplify|clean|tidy|split)\w*\b/i, "refactor"],
  [/^(?:test|cover)\w*\b|^(?:add|write)\w* (?:\w+ )?tests?\b/i, "test"],
  [/^(?:speed|optimi[sz]e)/i, "perf"],
  [/^format\b/i, "style"],
  [/^(?:bump|upgrade|regenerate)\b/i, "chore"],
];

/** `like` is a subject that the coder wrote for the same work. Its prefix is used in place of a guess. */
export function applyCommitStyle(subject: string, style: CommitStyle, like = "", otherwise = "feat"): string {
  if (style.convention === "plain") return subject;
  const pattern = style.convention === "conventional" ? CONVENTIONAL : PREFIXED;
  if (pattern.test(subject)) return subject;
  const guess =
    style.convention === "conventional" ? `${TYPES.find(([words]) => words.test(subject))?.[1] ?? otherwise}: ` : "";
  const prefix = pattern.exec(like)?.[0] ?? guess;
  const text = subject.replace(/\.$/, "");
  return (
    prefix +
    (prefix && style.startsInLowerCase ? text.replace(/^[A-Z](?=[a-z]*\b)/, (letter) => letter.toLowerCase()) : text)
  );
}
