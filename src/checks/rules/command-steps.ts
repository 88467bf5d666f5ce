import { getFileName, getFolder, isUnder, type Tree, within } from "../../lib/file-tree.js";
import { parseManifest } from "../ecosystems/node.js";
import { JUSTFILES, MAKEFILES } from "../ecosystems/task-runners.js";
import type { Command } from "./checks.js";

// What a command line runs, as far as its text tells.

export type CommandStep =
  | { kind: "script"; dir: string; name: string }
  | { kind: "target"; runner: "make" | "just"; dir: string; name: string }
  | { kind: "program"; dir: string; words: string[] };

const EVERY_MEMBER = /^(?:-r|--recursive|-ws|--workspaces|workspaces|--filter.*)$/;

/** The package scripts, make targets and programs in one line. */
export async function stepsIn(tree: Tree, { dir, line }: Pick<Command, "dir" | "line">): Promise<CommandStep[]> {
  const steps: CommandStep[] = [];
  for (const part of line.split(/&&|\|\||[;|\n]/)) {
    const words = part
      .trim()
      .replace(/^[@-]+|^(?:\w+=\S* +|exec +|npx +|(?:uv|poetry) run +)+/, "")
      .replace("$(MAKE)", "make")
      .split(/\s+/);
    const [program = "", ...rest] = words;
    const names = rest
      .filter((word) => !/^(?:-|run$|workspaces$|foreach$)/.test(word))
      .map((word) => word.replace(/["']/g, ""));
    if (
      (/^(?:npm|pnpm|yarn|turbo|lerna)$/.test(program) || (program === "bun" && rest[0] === "run")) &&
      !/^(?:ci|install|audit|exec|dlx)$/.test(names[0] ?? "install")
    ) {
      const everywhere = /turbo|lerna/.test(program) || rest.some((word) => EVERY_MEMBER.test(word));
      const members = tree.paths
        .filter((path) => everywhere && getFileName(path) === "package.json" && isUnder(path, dir))
        .map(getFolder);
      const name = names[0] === "t" ? "test" : (names[0] ?? "");
      steps.push(
        ...(everywhere ? members.filter((member) => member !== dir) : [dir]).map((at) => ({
          kind: "script" as const,
          dir: at,
          name,
        })),
      );
    } else if (/^(?:run-[sp]|npm-run-all)$/.test(program)) {
      const { scripts } = parseManifest(await tree.text(within(dir, "package.json")));
      const wanted = (name: string) =>
        names.some((glob) => (glob.endsWith("*") ? name.startsWith(glob.replace(/\*+$/, "")) : name === glob));
      steps.push(
        ...Object.keys(scripts)
          .filter(wanted)
          .map((name) => ({ kind: "script" as const, dir, name })),
      );
    } else if (program === "make" || program === "just") {
      steps.push(...names.map((name): CommandStep => ({ kind: "target", runner: program, dir, name })));
    } else if (program) {
      steps.push({ kind: "program", dir, words });
    }
  }
  return steps;
}

export function codeLines(text: string): string[] {
  return text
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line && !/^(?:#|\/\/)/.test(line));
}

/** A make target as the lines that it runs: its prerequisites, then its recipe, with the Makefile's variables filled in. */
function linesOfTarget(makefile: string, target: string, runner: string): string[] | undefined {
  if (!/^[\w-]+$/.test(target)) return undefined;
  // Of two rules for one target, make uses the last.
  const [, needs, recipe = ""] =
    [
      ...makefile.matchAll(
        new RegExp(`^@?${target}(?: [^:\\n]*)?::?(?!=)([^#\\n]*).*\\n?((?:[\\t ].*\\n?|\\n)*)`, "gm"),
      ),
    ].at(-1) ?? [];
  if (needs === undefined) return undefined;
  const fill = (reference: string, name: string) =>
    [...makefile.matchAll(new RegExp(`^${name} *[:?+]?= *(.*)`, "gm"))].map(([, value]) => value).join(" ") ||
    reference;
  return [
    ...needs.split(/\s+/).flatMap((need) => (need ? `${runner} ${need}` : [])),
    ...codeLines(recipe.replace(/\$[({](\w+)[)}]/g, fill)),
  ];
}

const PREPARES =
  /^(?:cd|export|source|\.|set|echo|mkdir|rm|true|exit|fi|done|esac|tee|cat|npm|pnpm|yarn|uv|pip3?|poetry)$/;

/** The programs that a command ends up running, in order, each as its words. Those that only prepare are left out. */
export async function programsIn(
  tree: Tree,
  { dir, line }: Pick<Command, "dir" | "line">,
  depth = 0,
): Promise<string[][]> {
  const programs: string[][] = [];
  // What follows a pipe or `||` reads or rescues the tool before it.
  for (const step of depth > 5 ? [] : await stepsIn(tree, { dir, line: line.replace(/\|[^&;\n]*/g, "") })) {
    if (step.kind === "program") {
      const script = await readShellScript(tree, step);
      const inScript = script ? await programsIn(tree, { dir: step.dir, line: script }, depth + 1) : [];
      // A script that runs no other program can fail all the same.
      if (inScript.length > 0) programs.push(...inScript);
      else if (!PREPARES.test(step.words[0] ?? "")) programs.push(step.words);
      continue;
    }
    const lines = step.kind === "script" ? await readScript(tree, step) : (await readTarget(tree, step))?.lines;
    programs.push(...(await programsIn(tree, { dir: step.dir, line: lines?.join("\n") ?? "" }, depth + 1)));
  }
  return programs;
}

/** The commands of the repository's shell script that a step runs, if it runs one. */
async function readShellScript(
  tree: Tree,
  { dir, words }: { dir: string; words: string[] },
): Promise<string | undefined> {
  const isGivenToShell = /^(?:ba|z)?sh$/.test(words[0] ?? "");
  const name = (isGivenToShell ? words.slice(1).find((word) => !word.startsWith("-")) : words[0]) ?? "";
  const path = within(dir, name.replace(/^\.\//, ""));
  // Maven's and Gradle's wrappers are scripts too.
  const text = tree.has(path) && !TEST_RUNNER.test(name) ? await tree.text(path) : undefined;
  if (!text || !(isGivenToShell || /^#!.*\b(?:ba|z)?sh\b/.test(text))) return undefined;
  return codeLines(text.replaceAll("\\\n", " "))
    .filter((line) => !/^\w+=\S*$/.test(line))
    .join("\n");
}

async function readScript(tree: Tree, { dir, name }: { dir: string; name: string }): Promise<string[]> {
  const { scripts } = parseManifest(await tree.text(within(dir, "package.json")));
  return [`pre${name}`, name, `post${name}`].flatMap((key) => scripts[key] ?? []);
}

/** A make target or a just recipe: its file, and the lines that it runs, if it is there. */
export async function readTarget(
  tree: Tree,
  { runner, dir, name }: Extract<CommandStep, { kind: "target" }>,
): Promise<{ file: string; lines: string[] | undefined } | undefined> {
  const file = (runner === "make" ? MAKEFILES : JUSTFILES)
    .map((each) => within(dir, each))
    .find((path) => tree.has(path));
  return file ? { file, lines: linesOfTarget((await tree.text(file)) ?? "", name, runner) } : undefined;
}

/** Whether a command runs several tools in a row, so that the first one's failure keeps the others from running. */
export async function chainsTools(tree: Tree, command: Pick<Command, "dir" | "line">): Promise<boolean> {
  return (await programsIn(tree, command)).length > 1;
}

const TEST_RUNNER = /(?:^|[\s/])(?:_?mocha|jest|vitest|py\.?test|tox|--test|(?:go|cargo) test|mvnw?|gradlew?)(?:\s|$)/;

/** Whether a failing test would keep a later tool of the command from running. */
export async function runsToolsAfterTests(tree: Tree, command: Pick<Command, "dir" | "line">): Promise<boolean> {
  const programs = await programsIn(tree, command);
  return (
    Math.max(
      0,
      programs.findIndex((words) => TEST_RUNNER.test(words.join(" "))),
    ) <
    programs.length - 1
  );
}
