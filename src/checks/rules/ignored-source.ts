import { getFileName, getFolder, type Tree } from "../../lib/file-tree.js";
import { ECOSYSTEMS, SOURCE_FILE } from "../ecosystems/index.js";

// Finds the files that the coder wrote and .gitignore hides, as opposed to those that a tool generated.

const MAX_IGNORED_FILES = 50;

const TOOL_FOLDER = /(?:^|\/)(?:\.[^/]+|node_modules|__pycache__|venv|site-packages|htmlcov|CMakeFiles)\//;
const OUTPUT_FOLDER = /(?:^|\/)(?:dist|_?build|out|target|coverage|_site|vendor)\//g;
const COMPILED_FROM = /\.(?:[cm]?tsx?|coffee|pyx|proto)$/;

/** Whether a path is in a tool's own folder, or in a usual output folder at the top of a project. */
export function isToolOutput(path: string, base: Tree): boolean {
  const isProject = (dir: string) =>
    dir === "" ||
    base.paths.some(
      (each) => getFolder(each) === dir && ECOSYSTEMS.some(({ marker }) => marker.test(getFileName(each))),
    );
  return (
    TOOL_FOLDER.test(path) || [...path.matchAll(OUTPUT_FOLDER)].some(({ index }) => isProject(path.slice(0, index)))
  );
}

export function pickIgnoredSource(ignored: readonly string[], head: Tree): string[] {
  const stem = (path: string) => getFileName(path).split(".")[0];
  const compiled = new Set(head.paths.filter((path) => COMPILED_FROM.test(path)).map(stem));
  const isCompiled = (path: string) => /\.(?:[cm]?js|d\.[cm]?ts|c)$/.test(path) && compiled.has(stem(path));
  return ignored
    .filter((path) => (SOURCE_FILE.test(path) || /\.(?:s?css|html|sql)$/.test(path)) && !isCompiled(path))
    .filter((path) => !isToolOutput(path, head))
    .slice(0, MAX_IGNORED_FILES);
}
