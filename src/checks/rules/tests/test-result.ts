import { z } from "zod";
import { clip, toOneLine } from "../../../lib/text.js";

export const testResultSchema = z.object({
  /** Its file, package or class, as far as the runner tells. */
  file: z.string(),
  /** The groups that it is in. */
  suite: z.string(),
  name: z.string(),
  status: z.enum(["passed", "failed", "skipped"]),
  /** Set if it failed for another cause than an assertion: a name that does not exist, or any other exception. */
  failure: z.enum(["missing name", "crash"]).optional(),
});
export type TestResult = z.infer<typeof testResultSchema>;

/** A result as a runner gives it. The message may hold a secret, so only the kind of failure is kept. */
export type ReportedTest = Omit<TestResult, "failure"> & { message?: string | undefined };

/** Indexes tests by an id that stays the same from one commit to the next. Tests with the same name are numbered. */
export function indexTests(tests: readonly TestResult[]): Map<string, TestResult> {
  const index = new Map<string, TestResult>();
  const seen = new Map<string, number>();
  for (const test of tests) {
    const id = clip(toOneLine([test.file, test.suite, test.name].filter(Boolean).join(" > ")), 300);
    const count = (seen.get(id) ?? 0) + 1;
    seen.set(id, count);
    index.set(count === 1 ? id : `${id} (${count})`, test);
  }
  return index;
}
