import { hasWords } from "../../../lib/text.js";
import type { Story } from "../../../run/rules/story.js";
import { getStem } from "./match-tests.js";

// Decides from a story's own words what its criteria claim. An agent's words have no say in it.

export type CriterionKind = "new behaviour" | "same behaviour" | "documentation" | "tests" | "no code";

const REFACTORING_TITLE =
  /^(?:chore|style|perf)(?:\(.*\))?:|\b(?:refactor|restructur|reorgani[sz])\w*|^rename \S+ to \S+$/i;
/** These start the titles of features too, as in "Clean up expired sessions". */
const MAYBE_REFACTORING_TITLE =
  /^(?:rename|extract|inline|move|split|simplify|clean ?up|tidy|deduplicate|speed up|upgrade|bump)\b/i;
const PART_OF_CODE =
  /\b(?:code|functions?|methods?|helpers?|class(?:es)?|modules?|packages?|constants?|variables?|logic|dependenc\w+)\b/i;
const NO_CHANGE_OF_BEHAVIOUR =
  /\b(?:no|without(?: any)?) (?:behaviou?r(?:al)?|functional) changes?\b|\b(?:no change (?:in|of|to)|without changing(?: \w+)?) behaviou?r\b|\bpure refactor/i;
const STAYS_THE_SAME = new RegExp(
  String.raw`\b(?:${[
    "still|unaffected|as before|same as (?:before|today|now)|continues? to|no regressions?",
    "(?:is|are|remains?|stays?|left|behaviou?r) (?:unchanged|the same|as it (?:is|was)|untouched|green|compatible)",
    "keeps? (?:working|passing|returning|its|their)|(?:does|do|must) not change",
    "existing (?:tests|behaviou?r)|tests pass|suite passes",
  ].join("|")})\b`,
  "i",
);
const TESTS_TITLE =
  /^tests?(?:\(.*\))?:|^(?:add|write|improve|increase|backfill)\b(?: [\w-]+){0,3} (?:tests?|coverage)(?: (?:for|of|to|that|around|covering)\b|$)|^(?:test|cover)\b/i;
const ABOUT_TESTS =
  /\btests? (?:covers?|checks?|exists?|shows?|asserts?|for)\b|\b(?:is|are) (?:covered by|tested)\b|\bha(?:s|ve) (?:an? )?(?:unit )?tests?\b/i;
const DOCUMENTATION_TITLE =
  /^docs?(?:\(.*\))?:|^(?:document|explain|describe)\b|\b(?:readme|changelog|typos?|docs|documentation)\b/i;
const ABOUT_DOCUMENTATION =
  /\b(?:readme|changelog|docs|documentation|documented|docstrings?|doc comments?|jsdoc|javadoc)\b|\.(?:md|rst|adoc)\b/i;
const FEATURE_TITLE = /^(?:feat|fix|add|implement|support|allow|reject|refuse|handle|prevent|return)\b/i;
const CONDITION = /(?<=\S )\b(?:if|when|while|unless|although)\b[^,]*/gi;
const PROSE_FILE = /\.(?:md|rst|adoc)$/;
const ABOUT_CODE = /\w\(.*\)|\b(?:returns?|throws?|raises?|panics?|rejects?|exits?)\b/i;

export function isRefactoring({ title, text, criteria }: Story): boolean {
  if (REFACTORING_TITLE.test(title) || NO_CHANGE_OF_BEHAVIOUR.test(text)) return true;
  const asksForNothingNew = criteria.every((each) => STAYS_THE_SAME.test(each.text) || !describesCode(each.text));
  const isAboutCode = PART_OF_CODE.test(title) || criteria.some((each) => STAYS_THE_SAME.test(each.text));
  return MAYBE_REFACTORING_TITLE.test(title) && asksForNothingNew && isAboutCode;
}

/** `textFiles` are the changed files, if none of them is code or a test. */
export function classifyCriterion(story: Story, criterion: string, textFiles: readonly string[] = []): CriterionKind {
  const kind = classifyWording(story, criterion);
  // A feature or a fix has to show something new, however its criteria are worded.
  const isAllTheSame = () => story.criteria.every(({ text }) => classifyWording(story, text) === "same behaviour");
  const isNew =
    kind === "new behaviour" || (FEATURE_TITLE.test(story.title) && !isRefactoring(story) && isAllTheSame());
  if (!isNew) return kind;
  // Data or configuration can be the whole of a change. Prose can only if the story names the file.
  const isEnough = (path: string) => !PROSE_FILE.test(path) || hasWords(story.text, getStem(path), "i");
  return textFiles.some(isEnough) && !describesCode(criterion) ? "no code" : "new behaviour";
}

function classifyWording(story: Story, criterion: string): CriterionKind {
  // "The README says what f(x) returns" is about the README, and "f(x) returns 2, and is documented" is about f.
  const [subject = ""] = criterion.split(ABOUT_CODE);
  if (ABOUT_DOCUMENTATION.test(subject)) return "documentation";
  if (TESTS_TITLE.test(story.title) || ABOUT_TESTS.test(subject)) return "tests";
  if (isRefactoring(story) || STAYS_THE_SAME.test(criterion.replace(CONDITION, ""))) return "same behaviour";
  return DOCUMENTATION_TITLE.test(story.title) && !describesCode(criterion) ? "documentation" : "new behaviour";
}

/** Whether a criterion says what some code does, as in "add(1, 2) returns 3". */
function describesCode(criterion: string): boolean {
  return ABOUT_CODE.test(criterion);
}
