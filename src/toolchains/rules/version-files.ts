import { joinPath, type Tree } from "../../lib/file-tree.js";
import { getMapping, getText, listAt, readManifest } from "../../lib/manifests.js";
import { type Requirement, requirePinnedVersion } from "./requirement.js";
import { findToolchainName, type ToolchainName } from "./tools.js";

const MISE_FILES = ["mise.toml", ".mise.toml", "mise/config.toml", ".mise/config.toml", ".config/mise.toml"];

/** Files that hold nothing but a version. */
const PLAIN_FILES: Record<string, ToolchainName> = {
  ".nvmrc": "node",
  ".node-version": "node",
  ".bun-version": "bun",
  ".python-version": "python",
  ".go-version": "go",
  ".java-version": "java",
};

function listUncommentedLines(text = ""): string[] {
  return text.split("\n").flatMap((line) => line.replace(/#.*/, "").trim() || []);
}

/** The versions that a folder's version files pin. Files for a single tool come first, and so take precedence. */
export async function readVersionFiles(tree: Tree, dir: string): Promise<Requirement[]> {
  const pins: Requirement[] = [];
  function add(name: string, version: string | undefined, path: string): void {
    const tool = findToolchainName(name);
    if (tool) pins.push(...requirePinnedVersion(tool, version, path));
  }
  for (const [name, tool] of Object.entries(PLAIN_FILES)) {
    const path = joinPath(dir, name);
    add(tool, listUncommentedLines(await tree.text(path))[0], path);
  }
  for (const path of MISE_FILES.map((name) => joinPath(dir, name))) {
    const tools = getMapping(await readManifest(tree, path, "toml"), "tools");
    for (const name of Object.keys(tools)) {
      const [first] = listAt(tools, name);
      add(name.replace(/^.*[:/]/, ""), getText(first) ?? getText(first, "version"), path);
    }
  }
  for (const path of [".tool-versions", ".sdkmanrc"].map((name) => joinPath(dir, name))) {
    for (const line of listUncommentedLines(await tree.text(path))) {
      const [name = "", version] = line.split(/[\s=]+/);
      add(name, version, path);
    }
  }
  return pins;
}
