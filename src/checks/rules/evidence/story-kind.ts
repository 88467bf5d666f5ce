import type { Story } from "../../../run/rules/story.js";

// Decides from a story's own words what its criteria claim. The change has no say in it, since an agent wrote that.

export type CriterionKind = "new behaviour" | "same behaviour" | "documentation" | "tests";

const REFACTORING_TITLE =
  /^(?:refactor|chore|style|perf)\b|\b(?:refactor\w*|restructur\w+|reorgani[sz]\w+|clean ?up|tidy|deduplicate)\b|^(?:rename|extract|inline|move|split|simplify|speed up|upgrade|bump)\b/i;
const NO_CHANGE_OF_BEHAVIOUR =
  /\b(?:no|without(?: any)?) (?:behaviou?r(?:al)?|functional) changes?\b|\b(?:no change (?:in|of|to)|without changing(?: \w+)?) behaviou?r\b|\bpure refactor/i;
const STAYS_THE_SAME =
  /\b(?:still|unchanged|unaffected|as before|the same as (?:before|today|now)|continues? to|keeps? (?:working|passing)|(?:does|do|must) not change|remains?|stays?|existing (?:tests|behaviou?r)|no regressions?|tests pass|suite passes)\b/i;
const TESTS_TITLE =
  /^tests?(?:\(.*\))?:|^(?:add|write|improve|increase|backfill)\b(?: [\w-]+){0,3} (?:tests?|coverage)\b(?: (?:for|of|to|that|around)\b|$)|^(?:test|cover)\b/i;
const ABOUT_TESTS =
  /^(?:an? |the |new |unit |there (?:is|are) (?:an? )?)*tests? (?:covers?|checks?|exists?|for)\b|\b(?:is|are) (?:covered by|tested)\b|\bha(?:s|ve) (?:an? )?(?:unit )?tests?\b/i;
const DOCUMENTATION_TITLE =
  /^docs?(?:\(.*\))?:|^(?:document|explain|describe)\b|\b(?:readme|changelog|typos?|docs|documentation)\b/i;
const ABOUT_DOCUMENTATION =
  /\b(?:readme|changelog|docs|documentation|documented|docstrings?|doc comments?|jsdoc|javadoc|manual)\b|\.(?:md|rst|adoc)\b/i;

export function isRefactoring({ title, text }: Story): boolean {
  return REFACTORING_TITLE.test(title) || NO_CHANGE_OF_BEHAVIOUR.test(text);
}

export function classifyCriterion(story: Story, criterion: string): CriterionKind {
  if (ABOUT_DOCUMENTATION.test(criterion)) return "documentation";
  if (TESTS_TITLE.test(story.title) || ABOUT_TESTS.test(criterion)) return "tests";
  if (isRefactoring(story) || STAYS_THE_SAME.test(criterion)) return "same behaviour";
  return DOCUMENTATION_TITLE.test(story.title) && !describesCode(criterion) ? "documentation" : "new behaviour";
}

/** Whether a criterion says what some code does, as in "add(1, 2) returns 3". */
export function describesCode(criterion: string): boolean {
  return /\w\(.*\)|\b(?:returns?|throws?|raises?|panics?|rejects?|exits?)\b/i.test(criterion);
}
