import { joinPath, type Tree } from "../../../lib/file-tree.js";
import { clip } from "../../../lib/text.js";

import type { Command } from "../checks.js";
import { type CommandStep, listCodeLines, listCommandSteps, readScripts, readTarget } from "../command-steps.js";
import type { ToolFinding } from "../result.js";
import { isTestFile } from "../test-files.js";
import { buildWeakening, SWALLOWS_FAILURE, subtract } from "./weakening.js";

/** Follows the checks' commands into the package scripts, make targets and script files that they run, and compares each. */
export async function findLoosenedScripts(
  commands: readonly Command[],
  base: Tree,
  head: Tree,
): Promise<ToolFinding[]> {
  const findings: ToolFinding[] = [];
  const seen = new Set<string>();

  function isFirstVisit(file: string, name = ""): boolean {
    const key = `${file}\0${name}`;
    if (seen.has(key)) return false;
    seen.add(key);
    return true;
  }

  async function comparePackageScript(dir: string, name: string): Promise<void> {
    const file = joinPath(dir, "package.json");
    if (!isFirstVisit(file, name)) return;
    const [before, after] = await Promise.all([readScripts(base, dir), readScripts(head, dir)]);
    for (const key of [`pre${name}`, name, `post${name}`]) {
      const [old, now] = [before[key], after[key]];
      // A new `pretest` runs before the tests, and can do anything to them.
      const isLoosened =
        old === undefined
          ? now !== undefined && key === `pre${name}` && before[name] !== undefined
          : !onlyAddsTo(old, now ?? "");
      if (isLoosened)
        findings.push(
          buildWeakening(
            "check-script-changed",
            file,
            `The "${key}" script, which a check runs, went from ${quote(old)} to ${quote(now)}.`,
          ),
        );
      if (old) await follow(dir, old);
    }
  }

  async function compareTarget(step: Extract<CommandStep, { kind: "target" }>): Promise<void> {
    const [before, after] = await Promise.all([readTarget(base, step), readTarget(head, step)]);
    if (!before?.lines || !isFirstVisit(before.file, step.name)) return;
    compareLines(before.file, `The "${step.name}" target`, before.lines, after?.lines);
    await follow(step.dir, before.lines.join("\n"));
  }

  async function compareScriptFile(dir: string, word: string): Promise<void> {
    const file = joinPath(dir, word.replace(/^\.\//, ""));
    if (!base.has(file) || (isTestFile(file) && !file.endsWith(".sh")) || !isFirstVisit(file)) return;
    const [before, after] = (await Promise.all([base.text(file), head.text(file)])).map(
      (text) => text && listCodeLines(text),
    );
    compareLines(file, "This script", before || [], after || undefined);
    if (file.endsWith(".sh")) for (const line of before || []) await follow(dir, line);
  }

  function compareLines(file: string, what: string, before: string[], after: string[] | undefined): void {
    const added = subtract(after ?? [], before);
    const lost = subtract(before, after ?? []).filter((line) => !added.some((now) => onlyAddsTo(line, now)));
    const swallowing = added.filter((line) => SWALLOWS_FAILURE.test(line) || line.startsWith("-"));
    const details = [
      ...lost.map((line) => `lost ${quote(line)}`),
      ...swallowing.map((line) => `gained ${quote(line)}`),
    ];
    if (details.length > 0)
      findings.push(
        buildWeakening("check-script-changed", file, `${what}, which a check runs, ${clip(details.join(", "), 600)}.`),
      );
  }

  async function follow(dir: string, line: string): Promise<void> {
    for (const step of await listCommandSteps(base, { dir, line })) {
      if (step.kind === "program") {
        const [program = "", ...rest] = step.words;
        // After a flag, as in `node --check app.js`, the file is the one being checked and not a script of the check.
        const script = program.endsWith("sh") ? rest.find((word) => !word.startsWith("-")) : rest[0];
        await compareScriptFile(dir, /^(?:sh|bash|node|tsx|python3?)$/.test(program) ? (script ?? "") : program);
      } else if (!BUILD_STEP.test(step.name)) {
        await (step.kind === "script" ? comparePackageScript(step.dir, step.name) : compareTarget(step));
      }
    }
  }

  for (const { dir, line } of commands) await follow(dir, line);
  return findings;
}

const quote = (text: string | undefined) => (text === undefined ? "nothing" : `"${clip(text, 200)}"`);

/** Build steps are not compared. They belong to the product, and not to its checks. */
const BUILD_STEP = /^(?:build|compile|bundle|generate|codegen|clean|prepare)\b/;

const HARMLESS_FLAG = /^--(?:coverage|verbose|strict|colou?r|cache|reporter=\S+|test-reporter=\S+|max-warnings=0)$/;

/** Whether a command still does all that it did, having gained only steps after `&&`, more paths or a harmless flag. */
function onlyAddsTo(old: string, now: string): boolean {
  if (old === now) return true;
  const special = (line: string) => line.replaceAll("&&", "").replace(/[^|;&#<>`]/g, "");
  if (special(now) !== special(old) || /(?:^|&&) *(?:exit|exec)\b/.test(now)) return false;
  const steps = now.split("&&").map((step) => step.trim().split(/\s+/));
  return old.split("&&").every((step) => {
    const words = step.trim().split(/\s+/);
    // A runner that was given no path runs everything, so a first path narrows it.
    const takesPaths = words.slice(1).some((word) => !word.startsWith("-") && /[./]/.test(word));
    const harmless = (word: string) => HARMLESS_FLAG.test(word) || (takesPaths && !word.startsWith("-"));
    return steps.some(
      (other) => other[0] === words[0] && subtract(words, other).length === 0 && subtract(other, words).every(harmless),
    );
  });
}
