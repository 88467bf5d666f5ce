import type { Command } from "./checks.js";
import { parseManifest } from "./ecosystems/node.js";
import { folderOf, isUnder, nameOf, type Tree, within } from "./tree.js";

// What a command line runs, as far as its text tells.

export type CommandStep =
  | { kind: "script"; dir: string; name: string }
  | { kind: "target"; dir: string; name: string }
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
      /^(?:npm|pnpm|yarn|turbo|lerna)$/.test(program) &&
      !/^(?:ci|install|audit|exec|dlx)$/.test(names[0] ?? "install")
    ) {
      const everywhere = /turbo|lerna/.test(program) || rest.some((word) => EVERY_MEMBER.test(word));
      const members = tree.paths
        .filter((path) => everywhere && nameOf(path) === "package.json" && isUnder(path, dir))
        .map(folderOf);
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
    } else if (program === "make") {
      steps.push(...names.map((name) => ({ kind: "target" as const, dir, name })));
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
export function linesOfTarget(makefile: string, target: string): string[] | undefined {
  if (!/^[\w-]+$/.test(target)) return undefined;
  // Of two rules for one target, make uses the last.
  const [, needs, recipe = ""] =
    [...makefile.matchAll(new RegExp(`^${target} *:(?!=)([^#\\n]*).*\\n?((?:\\t.*\\n?|\\n)*)`, "gm"))].at(-1) ?? [];
  if (needs === undefined) return undefined;
  const fill = (reference: string, name: string) =>
    [...makefile.matchAll(new RegExp(`^${name} *[:?+]?= *(.*)`, "gm"))].map(([, value]) => value).join(" ") ||
    reference;
  return [
    ...needs.split(/\s+/).flatMap((need) => (need ? `make ${need}` : [])),
    ...codeLines(recipe.replace(/\$[({](\w+)[)}]/g, fill)),
  ];
}

const PREPARES = /^(?:cd|export|source|\.|set|echo|mkdir|rm|true|tee|cat|npm|pnpm|yarn|uv|pip3?|poetry)$/;

/** Whether a command runs several tools in a row, so that the first one's failure keeps the others from running. */
export async function chainsTools(tree: Tree, command: Pick<Command, "dir" | "line">): Promise<boolean> {
  async function count({ dir, line }: typeof command, depth: number): Promise<number> {
    let tools = 0;
    // What follows a pipe or `||` reads or rescues the tool before it.
    for (const step of depth > 5 ? [] : await stepsIn(tree, { dir, line: line.replace(/\|[^&;\n]*/g, "") })) {
      if (step.kind === "program") tools += PREPARES.test(step.words[0] ?? "") ? 0 : 1;
      else if (step.kind === "script")
        tools += await count(
          {
            dir: step.dir,
            line: parseManifest(await tree.text(within(step.dir, "package.json"))).scripts[step.name] ?? "",
          },
          depth + 1,
        );
      else
        tools += await count(
          { dir, line: linesOfTarget((await tree.text(within(dir, "Makefile"))) ?? "", step.name)?.join("\n") ?? "" },
          depth + 1,
        );
    }
    return tools;
  }
  return (await count(command, 0)) > 1;
}
