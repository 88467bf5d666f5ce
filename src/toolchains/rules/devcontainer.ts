import { quote } from "shell-quote";
import type { Tree } from "../../lib/file-tree.js";
import { getText, getValue, readManifest } from "../../lib/manifests.js";
import { isMapping } from "../../lib/mapping.js";
import { type Requirement, requirePinnedVersion } from "./requirement.js";
import { findToolchainName } from "./tools.js";

export interface Devcontainer {
  path: string;
  image: string | undefined;
  /** The commands that it runs after the container is created, in order. */
  commands: string[];
}

const CONFIG = /^\.devcontainer(?:\.json|\/(?:[^/]+\/)?devcontainer\.json)$/;
const SETUP_KEYS = ["onCreateCommand", "updateContentCommand", "postCreateCommand"];

export async function readDevcontainer(tree: Tree): Promise<Devcontainer | undefined> {
  const [path] = tree.paths.filter((each) => CONFIG.test(each)).sort((a, b) => a.length - b.length);
  if (!path) return undefined;
  const config = await readManifest(tree, path, "json");
  const commands = SETUP_KEYS.flatMap((key) => toShellLines(getValue(config, key)));
  return {
    path,
    image: getText(config, "image"),
    commands: commands.map((line) => line.replace(/\$\{containerWorkspaceFolder\}/g, "/workspace")),
  };
}

/** A command is a shell line, a program with its arguments, or a mapping of names to either. */
function toShellLines(command: unknown): string[] {
  if (Array.isArray(command)) return [quote(command.map(String))].filter(Boolean);
  if (isMapping(command)) return Object.values(command).flatMap(toShellLines);
  return typeof command === "string" && command.trim() ? [command] : [];
}

/** The version in the tag of a language's usual image, such as `python:3.12` or `javascript-node:1-22-bookworm`. */
export function readImageVersion({ path, image = "" }: Devcontainer): Requirement[] {
  const [, name = "", version] = /(\w+):(?:(?:\d+(?:\.\d+)*|dev)-(?=\d))?(\d+(?:\.\d+)*)/.exec(image) ?? [];
  const tool = findToolchainName(name);
  // A tag such as `:1` is the version of the image, and not of the language.
  if (!tool || /^[0-4]$/.test(version ?? "")) return [];
  return requirePinnedVersion(tool, version, `the image in ${path}`).map((pin) => ({ ...pin, kind: "hint" }));
}
