import { getFileName, type Tree } from "../../../lib/file-tree.js";
import type { TestResult } from "./test-result.js";

// Whether a story is about something that fails on the base. If so, that is not excused, and has to pass.

const LEAVES_ALONE =
  /\b(?:ignore|unrelated|leave|out of scope|(?:do not|don't|no need to|need not) (?:fix|touch|change))/i;
const ABOUT_FAILURE = /\b(?:fix\w*|fail\w*|pass\w*|broken|red|green)\b/i;
const ABOUT_ALL =
  /\b(?:fix|repair|mend)\b.{0,30}\b(?:failing|broken|red) (?:unit )?(?:tests?|suite|build|CI)\s*[.!]?$/im;

function sentencesIn(story: string): string[] {
  return story.split(/(?<=[.!?;])\s+|\n/).filter((sentence) => !LEAVES_ALONE.test(sentence));
}

function mentions(sentence: string, words: string): boolean {
  const escaped = words.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  return words !== "" && new RegExp(`(?<!\\w)${escaped}(?!\\w)`, "i").test(sentence);
}

/** The story names the test, speaks of its file failing or passing, or asks for the failing tests to be fixed. */
export function isAboutTest(story: string, { file, name }: TestResult): boolean {
  // Without its parameters, its subtests and its modules.
  const bare = name.replace(/\[.*\]$|\(\)$|(?<=^Test\w+)\/.*|^(?:\w+::)+/g, "").slice(0, 300);
  const isPlainWord = /^[A-Za-z][a-z]*$/.test(bare);
  return sentencesIn(story).some(
    (sentence) =>
      ABOUT_ALL.test(sentence) ||
      (mentions(sentence, bare) && (!isPlainWord || (/\btest/i.test(sentence) && ABOUT_FAILURE.test(sentence)))) ||
      (ABOUT_FAILURE.test(sentence) &&
        /[.A-Z]/.test(getFileName(file)) &&
        mentions(sentence, getFileName(file).replace(/^(?:[a-z]\w*\.)+(?=[A-Z])/, ""))),
  );
}

/** Whether a failing command, or what it printed, names a file that the story names and the base lacks. */
export function namesFileToCreate(story: string, failure: string, base: Tree): boolean {
  const named = sentencesIn(story).flatMap((sentence) => sentence.match(/[\w-]{2,}\.[a-z]{1,5}(?![\w(])/g) ?? []);
  const existing = new Set(base.paths.map(getFileName));
  // Node.js and its like are not files, and a runner prints such names.
  return named.some((name) => !existing.has(name) && !/^[A-Z]\w+\.js$/.test(name) && mentions(failure, name));
}
