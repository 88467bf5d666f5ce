import { parse } from "shell-quote";
import { getFileName, getFolder, isUnder, joinPath, type Tree } from "../../lib/file-tree.js";
import { parseManifest } from "../ecosystems/node/index.js";
import { JUSTFILES, MAKEFILES } from "../ecosystems/task-runners.js";
import type { Command } from "./checks.js";

// Works out from a command's text which package scripts, make targets and programs it runs.

export type CommandStep =
  | { kind: "script"; dir: string; name: string }
  | { kind: "target"; runner: "make" | "just"; dir: string; name: string }
  | { kind: "program"; dir: string; words: string[] };

type CommandLine = Pick<Command, "dir" | "line">;

/** The package scripts, make targets and programs in one line. */
export async function listCommandSteps(tree: Tree, { dir, line }: CommandLine): Promise<CommandStep[]> {
  const steps: CommandStep[] = [];
  // This also splits inside quotes, and so sees both tools in `sh -c "a && b"`. Missing one would excuse its failures.
  for (const part of line.split(/&&|\|\||[;|\n]/)) steps.push(...(await readSteps(tree, dir, listWords(part))));
  return steps;
}

/** The words of one simple command, without make's prefixes, variable assignments and launchers such as npx. */
function listWords(command: string): string[] {
  const words = splitWords(command.replace(/^\s*[@-]+/, "").replace("$(MAKE)", "make"));
  for (;;) {
    const [first = "", second] = words;
    if (/^\w+=|^(?:exec|npx)$/.test(first)) words.splice(0, 1);
    else if (/^(?:uv|poetry)$/.test(first) && second === "run") words.splice(0, 2);
    else return words;
  }
}

function splitWords(command: string): string[] {
  try {
    return parse(command, (name) => `$${name}`).flatMap((token) => {
      if (typeof token === "string") return token;
      return "pattern" in token ? token.pattern : [];
    });
  } catch {
    // shell-quote throws on a `${` that is empty or is not closed.
    return command.trim().split(/\s+/);
  }
}

const EVERY_MEMBER = /^(?:-r|--recursive|-ws|--workspaces|workspaces|--filter.*)$/;

async function readSteps(tree: Tree, dir: string, words: string[]): Promise<CommandStep[]> {
  const [program, ...rest] = words;
  const names = rest.filter((word) => !/^(?:-|run$|workspaces$|foreach$)/.test(word));
  const [name = "install"] = names;
  if (!program) return [];
  if (program === "make" || program === "just")
    return names.map((name) => ({ kind: "target", runner: program, dir, name }));
  if (/^(?:run-[sp]|npm-run-all)$/.test(program)) {
    const isNamed = (script: string) =>
      names.some((glob) => (glob.endsWith("*") ? script.startsWith(glob.replace(/\*+$/, "")) : script === glob));
    const scripts = Object.keys(await readScripts(tree, dir));
    return scripts.filter(isNamed).map((name) => ({ kind: "script", dir, name }));
  }
  const runsScripts = /^(?:npm|pnpm|yarn|turbo|lerna)$/.test(program) || (program === "bun" && rest[0] === "run");
  if (!runsScripts || /^(?:ci|install|audit|exec|dlx)$/.test(name)) return [{ kind: "program", dir, words }];
  const inEveryMember = /turbo|lerna/.test(program) || rest.some((word) => EVERY_MEMBER.test(word));
  const dirs = inEveryMember ? listPackagesBelow(tree, dir) : [dir];
  return dirs.map((dir) => ({ kind: "script", dir, name: name === "t" ? "test" : name }));
}

function listPackagesBelow({ paths }: Tree, dir: string): string[] {
  const manifests = paths.filter((path) => getFileName(path) === "package.json" && isUnder(path, dir));
  return manifests.map(getFolder).filter((member) => member !== dir);
}

/** The scripts of the package.json in a folder. */
export async function readScripts(tree: Tree, dir: string): Promise<Record<string, string>> {
  return parseManifest(await tree.text(joinPath(dir, "package.json"))).scripts;
}

export function listCodeLines(text: string): string[] {
  return text
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line && !/^(?:#|\/\/)/.test(line));
}

/** A make target as the lines that it runs: its prerequisites, then its recipe, with the Makefile's variables filled in. */
function listTargetLines(makefile: string, target: string, runner: string): string[] | undefined {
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
    ...listCodeLines(recipe.replace(/\$[({](\w+)[)}]/g, fill)),
  ];
}

const HOUSEKEEPING =
  /^(?:cd|export|source|\.|set|echo|mkdir|rm|true|exit|fi|done|esac|tee|cat|npm|pnpm|yarn|uv|pip3?|poetry)$/;

/** The programs that a command runs in the end, in order, each as its words. Housekeeping such as `cd` is left out. */
export async function listPrograms(tree: Tree, { dir, line }: CommandLine, depth = 0): Promise<string[][]> {
  const programs: string[][] = [];
  // What follows a pipe or `||` only handles the output or the failure of the tool before it.
  for (const step of depth > 5 ? [] : await listCommandSteps(tree, { dir, line: line.replace(/\|[^&;\n]*/g, "") })) {
    if (step.kind === "program") {
      const script = await readShellScript(tree, step);
      const inScript = script ? await listPrograms(tree, { dir: step.dir, line: script }, depth + 1) : [];
      // A script that calls no other program counts as a program itself, since it can still fail.
      if (inScript.length > 0) programs.push(...inScript);
      else if (!HOUSEKEEPING.test(step.words[0] ?? "")) programs.push(step.words);
      continue;
    }
    const lines = step.kind === "script" ? await readScript(tree, step) : (await readTarget(tree, step))?.lines;
    programs.push(...(await listPrograms(tree, { dir: step.dir, line: lines?.join("\n") ?? "" }, depth + 1)));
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
  const path = joinPath(dir, name.replace(/^\.\//, ""));
  // Maven's and Gradle's wrappers are shell scripts, but each counts as one test runner.
  const text = tree.has(path) && !TEST_RUNNER.test(name) ? await tree.text(path) : undefined;
  if (!text || !(isGivenToShell || /^#!.*\b(?:ba|z)?sh\b/.test(text))) return undefined;
  return listCodeLines(text.replaceAll("\\\n", " "))
    .filter((line) => !/^\w+=\S*$/.test(line))
    .join("\n");
}

async function readScript(tree: Tree, { dir, name }: { dir: string; name: string }): Promise<string[]> {
  const scripts = await readScripts(tree, dir);
  return [`pre${name}`, name, `post${name}`].flatMap((key) => scripts[key] ?? []);
}

/** A make target or a just recipe: its file, and the lines that it runs, if it is there. */
export async function readTarget(
  tree: Tree,
  { runner, dir, name }: Extract<CommandStep, { kind: "target" }>,
): Promise<{ file: string; lines: string[] | undefined } | undefined> {
  const file = (runner === "make" ? MAKEFILES : JUSTFILES)
    .map((each) => joinPath(dir, each))
    .find((path) => tree.has(path));
  return file ? { file, lines: listTargetLines((await tree.text(file)) ?? "", name, runner) } : undefined;
}

/** Whether a command runs several tools in a row, so that the first one's failure keeps the others from running. */
export async function chainsTools(tree: Tree, command: CommandLine): Promise<boolean> {
  return (await listPrograms(tree, command)).length > 1;
}

const TEST_RUNNER = /(?:^|[\s/])(?:_?mocha|jest|vitest|py\.?test|tox|--test|(?:go|cargo) test|mvnw?|gradlew?)(?:\s|$)/;

/** Whether a failing test would keep a later tool of the command from running. */
export async function runsToolsAfterTests(tree: Tree, command: CommandLine): Promise<boolean> {
  const programs = await listPrograms(tree, command);
  const runner = programs.findIndex((words) => TEST_RUNNER.test(words.join(" ")));
  // An unknown runner is taken to be the first program.
  return Math.max(0, runner) < programs.length - 1;
}
