import picomatch from "picomatch";
import { InputError } from "../../lib/errors.js";
import { clip, toOneLine } from "../../lib/text.js";

export const MAX_PATHS = 8;
const MAX_PATH_CHARS = 200;
/** An agent may have written the glob, and each wildcard multiplies the time that a match can take. */
const MAX_WILDCARDS = 4;

/** Tidies a lesson's paths. Throws an `InputError` for one that cannot be used. */
export function parsePaths(given: readonly string[]): string[] {
  const paths = [...new Set(given.map(parsePath))];
  if (paths.length > MAX_PATHS) throw new InputError(`A lesson may have ${MAX_PATHS} paths. Use a folder or a glob.`);
  return paths;
}

function parsePath(given: string): string {
  const path = toOneLine(given)
    .replaceAll("\\", "/")
    .replace(/^(?:\.\/|\/workspace\/)+/, "")
    .replace(/\/$/, "");
  const shown = `The path "${clip(path, MAX_PATH_CHARS)}"`;
  if (!path || path.startsWith("/") || path.split("/").includes(".."))
    throw new InputError(
      `${shown} is not inside the repository. Write it from the repository's root, as in src/api/**.`,
    );
  if (path.length > MAX_PATH_CHARS || (path.match(/\*+|\{/g) ?? []).length > MAX_WILDCARDS)
    throw new InputError(`${shown} is over the limit of ${MAX_PATH_CHARS} characters and ${MAX_WILDCARDS} wildcards.`);
  return path === "." ? "**" : path;
}

export function isGlob(path: string): boolean {
  return /[*?{]/.test(path);
}

/** A path matches itself and everything under it. A glob with no slash, such as `*.sql`, matches in any folder. */
export function matchesAny(pattern: string, files: readonly string[]): boolean {
  if (!isGlob(pattern)) return files.some((file) => file === pattern || file.startsWith(`${pattern}/`));
  // Brackets and parentheses are common in the paths of web applications, so they stand for themselves.
  const escaped = pattern.replace(/[()[\]+|!@^$]|\.(?=\.)/g, "\\$&");
  const glob = pattern.includes("/") ? escaped : `**/${escaped}`;
  const matches = picomatch(pattern.endsWith("*") ? glob : [glob, `${glob}/**`], { dot: true, noextglob: true });
  return files.some((file) => matches(file));
}

/** A name that fits more files than this, such as index.ts, does not say which is meant. */
const MAX_FILES_PER_NAME = 3;
const MAX_MENTIONS = 500;

/** The paths that a story names, whole or by their ends. `files` are the repository's. */
export function findMentionedPaths(text: string, files: readonly string[]): string[] {
  const words = text.split(/[\s`"'<>,;:*#|]+|\]\(/).filter((word) => word.length <= MAX_PATH_CHARS);
  const known = new Set(files);
  const paths = words.flatMap((word) => {
    const trimmed = word.replace(/^(?:[([]|\.?\/)+|[.)\]?!]+$/g, "");
    return /\/|\.\w/.test(trimmed) || known.has(trimmed) ? trimmed.replace(/\/$/, "") : [];
  });
  const mentions = [...new Set(paths)].slice(0, MAX_MENTIONS);
  const names = new Set(mentions.map(getBaseName));
  const candidates = files.filter((file) => names.has(getBaseName(file)));
  return mentions.flatMap((mention) => {
    const found = candidates.filter((file) => file.endsWith(`/${mention}`));
    return candidates.includes(mention) || found.length > MAX_FILES_PER_NAME ? mention : [mention, ...found];
  });
}

function getBaseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}
