import { getFileName, type Tree } from "../../../lib/file-tree.js";
import { hasWords } from "../../../lib/text.js";
import type { TestResult } from "./test-result.js";

// Decides whether a story is about something that fails on the base commit. Such a failure is not excused.

const LEAVES_ALONE =
  /\b(?:ignore|unrelated|leave|out of scope|(?:do not|don't|no need to|need not) (?:fix|touch|change))/i;
const ABOUT_FAILURE = /\b(?:fix\w*|fail\w*|pass\w*|broken|red|green)\b/i;
const ABOUT_ALL =
  /\b(?:fix|repair|mend)\b.{0,30}\b(?:failing|broken|red) (?:unit )?(?:tests?|suite|build|CI)\s*[.!]?$/im;

function listSentences(story: string): string[] {
  return story.split(/(?<=[.!?;])\s+|\n/).filter((sentence) => !LEAVES_ALONE.test(sentence));
}

const mentions = (sentence: string, words: string) => hasWords(sentence, words, "i");

/** Whether the story names the test, says that its file fails or passes, or asks to fix the failing tests. */
export function isAboutTest(story: string, { file, name }: TestResult): boolean {
  // The name without its parameters, subtests and modules.
  const bare = name.replace(/\[.*\]$|\(\)$|(?<=^Test\w+)\/.*|^(?:\w+::)+/g, "").slice(0, 300);
  const isPlainWord = /^[A-Za-z][a-z]*$/.test(bare);
  return listSentences(story).some(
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
  const named = listSentences(story).flatMap((sentence) => sentence.match(/[\w-]{2,}\.[a-z]{1,5}(?![\w(])/g) ?? []);
  const existing = new Set(base.paths.map(getFileName));
  // Runners print names such as "Node.js", which are not files.
  return named.some((name) => !existing.has(name) && !/^[A-Z]\w+\.js$/.test(name) && mentions(failure, name));
}
