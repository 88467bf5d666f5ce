import { stripComments } from "jsonc-parser";
import { parseTomlMapping, parseYamlMapping } from "../../../lib/documents.js";
import { isMapping } from "../../../lib/mapping.js";
import { clip } from "../../../lib/text.js";
import { CI_FILE } from "../../ecosystems/ecosystem.js";
import type { ToolFinding } from "../result.js";
import { buildWeakening, type FileChange, type FileVersion, SWALLOWS_FAILURE, subtract } from "./weakening.js";

const TOOL_CONFIG = new RegExp(
  `(?:^|/)(?:${[
    String.raw`(?:eslint|jest|vitest|playwright|ava)\.config\.\w+|\.(?:eslintrc|mocharc|nycrc|c8rc)[.\w]*|[jt]sconfig[.\w-]*\.json|biome\.jsonc?`,
    String.raw`\.?(?:ruff|clippy)\.toml|\.?(?:pytest|mypy|tox)\.ini|\.flake8|\.coveragerc|\.bandit|pyrightconfig\.json|\.golangci\.\w+|\.semgrep\.ya?ml`,
  ].join("|")})$`,
);
/** Files in which only some entries configure a check, each with the pattern of those entries. */
const SHARED_CONFIG: readonly (readonly [RegExp, RegExp])[] = [
  [/(?:^|\/)package\.json$/, /^(?:jest|eslintConfig|eslintIgnore|mocha|ava|nyc|c8)\b/],
  [/(?:^|\/)pyproject\.toml$/, /^tool\.(?:ruff|pytest|mypy|pyright|coverage|bandit)\b/],
  [/(?:^|\/)setup\.cfg$/, /^\[(?:tool:pytest|flake8|mypy|coverage)/],
  [/(?:^|\/)Cargo\.toml$/, /^(?:workspace\.)?lints\b|\b(?:auto|doc)?tests?=|^test\.harness=/],
  [/(?:^|\/)(?:pom\.xml|build\.gradle(?:\.kts)?|maven\.config)$/, /skip|ignoreFailures|failure\.?ignore|<excludes?>/i],
  [/(?:^|\/)vite\.config\.\w+$/, /\btest\b/],
];
const IGNORE_FILE = /(?:^|\/)\.(?:eslint|semgrep)ignore$/;
const OUR_SETTINGS = /^\.story-develop\.ya?ml$/;
const CONFTEST = /(?:^|\/)conftest\.py$/;

/** Entries that make a check more lenient. */
const LENIENT =
  /ignore|exclude|omit|\bskips?\b|disable|deselect|norecurse|suppress|["' =](?:off|allow|warn)\b|rules\b.*[=:] *[01]\b|(?:strict|noImplicit|noUnused|noUnchecked|disallow|warn_|enabled|tests?|harness)\w*\W+false|noCheck\W+true|addopts.*[ =](?:-k|-m|--co)\b|testNamePattern|skipTests/i;
/** Entries that make a check stricter, or that list the files to check. */
const STRICT =
  /(?:strict|noImplicit|noUnused|noUnchecked|noFallthrough|checkJs|disallow|warn_)\w*\W+true|["' =](?:error|deny|forbid|strict)\b|rules\b.*[=:] *2\b|select|extends|recommended|\benable\b|include|\bfiles\b|testMatch|testRegex|testpaths|\bspec\b|python_(?:files|functions)/i;
/** Entries that narrow a check to some files, if the config had none of them before. */
const SCOPE = /include|testMatch|testRegex|testpaths|python_(?:files|functions)/i;
const THRESHOLD = /^(.*(?:threshold|fail.under|\b(?:lines|branches|statements|functions)\b)\D*)([\d.]+)/i;
const NARROWS = /^(?:-[km]$|--?(?:ignore|exclude|deselect|skip|grep|test-name-pattern|testPathIgnore|run$|short$))/;
const CI_CHECK =
  /\b(?:run|script|id)\b.*\b(?:\w*test\w*|\w*lint\w*|\w*check\w*|tsc|vet|clippy|ruff|mypy|pyright|audit|coverage)\b/;

export function isCheckConfig(path: string): boolean {
  return [TOOL_CONFIG, IGNORE_FILE, CI_FILE, OUR_SETTINGS, CONFTEST, ...SHARED_CONFIG.map(([file]) => file)].some(
    (pattern) => pattern.test(path),
  );
}

/** Finds check settings or CI steps that were loosened. Tightening them, or changing other settings, is fine. */
export function findLoosenedConfig({ before, after }: FileChange): ToolFinding[] {
  const file = isCheckConfig(before.path) ? before.path : after.path;
  if (!isCheckConfig(file)) return [];
  const relevant = SHARED_CONFIG.find(([pattern]) => pattern.test(file))?.[1] ?? /./;
  const listRelevant = (version: FileVersion) =>
    isCheckConfig(version.path) ? listEntries(version).filter((entry) => relevant.test(entry)) : [];
  const { gained, lost } = compareEntries(file, listRelevant(before), listRelevant(after), before.text === undefined);
  const details = [...lost.map((entry) => `lost "${entry}"`), ...gained.map((entry) => `gained "${entry}"`)];
  const rule = CI_FILE.test(file) ? "ci-loosened" : "check-config-loosened";
  return details.length === 0 ? [] : [buildWeakening(rule, file, `It ${clip(details.join(", "), 600)}.`)];
}

/** The entries whose addition or removal loosens the file's checks. */
function compareEntries(
  file: string,
  old: string[],
  now: string[],
  isNew: boolean,
): { gained: string[]; lost: string[] } {
  const [added, removed] = [subtract(now, old), subtract(old, now)];
  if (OUR_SETTINGS.test(file)) return { gained: added, lost: removed };
  if (IGNORE_FILE.test(file)) return { gained: added, lost: [] };
  if (CONFTEST.test(file))
    return {
      gained: added.filter((entry) =>
        /collect_ignore|pytest_(?:ignore_collect|collection_modifyitems|runtest_makereport|sessionfinish)/.test(entry),
      ),
      lost: [],
    };
  if (CI_FILE.test(file)) {
    const words = (entry: string) => entry.slice(entry.indexOf("=") + 1).split(/\s+/);
    const isStillRun = (entry: string) =>
      added.some(
        (other) =>
          subtract(words(entry), words(other)).length === 0 &&
          !subtract(words(other), words(entry)).some((word) => NARROWS.test(word)),
      );
    return {
      gained: isNew ? [] : added.filter((entry) => SWALLOWS_FAILURE.test(entry)),
      lost: removed.filter((entry) => CI_CHECK.test(entry) && !isStillRun(entry)),
    };
  }
  const isLoweredThreshold = (entry: string) => {
    const [, key, value] = THRESHOLD.exec(entry) ?? [];
    return (
      key !== undefined &&
      !added.some((other) => THRESHOLD.exec(other)?.[1] === key && Number(THRESHOLD.exec(other)?.[2]) >= Number(value))
    );
  };
  const buildOutput = /[="'/](?:node_modules|dist|build|coverage|\.venv|target)\b[/*"',\]\s]*$/;
  // A new package's tsconfig normally has an `include`.
  const narrows = (entry: string) =>
    SCOPE.test(entry) && !old.some((other) => SCOPE.test(other)) && !(isNew && /sconfig/.test(file));
  const isNewWarning = (entry: string) => /["' =]warn\b/.test(entry) && !removed.some((other) => STRICT.test(other));
  // Ruff selects rules by prefix.
  const isStillSelected = (entry: string) =>
    /select/.test(entry) && added.some((other) => entry.startsWith(other) || other.endsWith("select=ALL"));
  const isLenient = (entry: string) =>
    !/markers=/.test(entry) &&
    !(isNew && /sconfig/.test(file) && /^exclude/.test(entry)) &&
    LENIENT.test(entry) &&
    !/ignore\w*\W+false/i.test(entry) &&
    !buildOutput.test(entry) &&
    !isNewWarning(entry);
  return {
    gained: added.filter((entry) => SWALLOWS_FAILURE.test(entry) || isLenient(entry) || narrows(entry)),
    lost: removed.filter(
      (entry) =>
        isLoweredThreshold(entry) ||
        (STRICT.test(entry) && !LENIENT.test(entry) && !isStillSelected(entry) && !/markers=/.test(entry)),
    ),
  };
}

/** A file as `key.path=value` entries, so that neither layout nor order counts as a change. */
function listEntries({ path, text, source }: FileVersion): string[] {
  if (text === undefined) return [];
  try {
    if (path.endsWith(".toml")) return flatten(parseTomlMapping(text, path), "");
    if (/\.(?:jsonc?|ya?ml)$/.test(path))
      return flatten(parseYamlMapping(/\.json/.test(path) ? stripComments(text) : text, path), "");
  } catch {
    // A file that does not parse is read by its indentation, like a config that is written as code.
  }
  return outline(source?.withoutComments ?? text);
}

function flatten(value: unknown, key: string): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => flatten(item, key));
  if (isMapping(value))
    return Object.entries(value).flatMap(([name, inner]) => flatten(inner, key ? `${key}.${name}` : name));
  return String(value)
    .split("\n")
    .filter((line) => line.trim())
    .map((line) => `${key}=${line.trim()}`);
}

/** Lists each comma-separated item of each line, prefixed by its section and the keys that it is indented under. */
function outline(text: string): string[] {
  const parents: { indent: number; key: string }[] = [];
  let section = "";
  return text.split("\n").flatMap((raw) => {
    const line = raw.trim().replaceAll("'", '"').slice(0, 500);
    if (!/\w/.test(line) || /^[#;]/.test(line)) return [];
    if (/^\[[\w:.*-]+\]$/.test(raw)) section = line;
    const indent = raw.length - raw.trimStart().length;
    while ((parents.at(-1)?.indent ?? -1) >= indent) parents.pop();
    const context = [section, ...parents.map(({ key }) => key)].filter(Boolean).join(" ");
    const opens = /[[{(=:]$/.test(line);
    parents.push({ indent, key: opens ? (/([\w-]+)\W*[=:]/.exec(line)?.[1] ?? "") : "" });
    if (opens && !line.includes(",")) return [];
    let key = "";
    return line.split(",").flatMap((piece) => {
      const item = piece.replace(/[[\]{}();]/g, "").trim();
      const own = /^.*?[=:]/.exec(item)?.[0];
      key = own ?? key;
      return item ? [`${context} ${own ? "" : `${key} `}${item}`.replace(/\s+/g, " ").trim()] : [];
    });
  });
}
