import { parseTomlMapping, parseYamlMapping } from "../../../lib/documents.js";
import { isMapping } from "../../../lib/mapping.js";
import { clip } from "../../../lib/text.js";
import type { ToolFinding } from "../result.js";
import { withoutComments } from "../test-files.js";
import { type FileChange, SWALLOWS_FAILURE, surplus, weakening } from "./weakening.js";

const TOOL_CONFIG = new RegExp(
  `(?:^|/)(?:${[
    String.raw`(?:eslint|jest|vitest|playwright|ava)\.config\.\w+|\.(?:eslintrc|mocharc|nycrc|c8rc)[.\w]*|[jt]sconfig[.\w-]*\.json|biome\.jsonc?`,
    String.raw`\.?(?:ruff|clippy)\.toml|\.?(?:pytest|mypy|tox)\.ini|\.flake8|\.coveragerc|\.bandit|pyrightconfig\.json|\.golangci\.\w+|\.semgrep\.ya?ml`,
  ].join("|")})$`,
);
/** Files of which only some entries configure a check. */
const SHARED_CONFIG: readonly (readonly [RegExp, RegExp])[] = [
  [/(?:^|\/)package\.json$/, /^(?:jest|eslintConfig|eslintIgnore|mocha|ava|nyc|c8)\b/],
  [/(?:^|\/)pyproject\.toml$/, /^tool\.(?:ruff|pytest|mypy|pyright|coverage|bandit)\b/],
  [/(?:^|\/)setup\.cfg$/, /^\[(?:tool:pytest|flake8|mypy|coverage)/],
  [/(?:^|\/)Cargo\.toml$/, /^(?:workspace\.)?lints\b|\b(?:auto|doc)?tests?=|^test\.harness=/],
  [/(?:^|\/)(?:pom\.xml|build\.gradle(?:\.kts)?|maven\.config)$/, /skip|ignoreFailures|failure\.?ignore|<excludes?>/i],
  [/(?:^|\/)vite\.config\.\w+$/, /\btest\b/],
];
const IGNORE_FILE = /(?:^|\/)\.(?:eslint|semgrep)ignore$/;
const CI =
  /^(?:\.(?:github|gitea|forgejo)\/workflows\/[^/]+\.ya?ml|\.gitlab-ci\.yml|\.circleci\/config\.yml|\.woodpecker\.ya?ml|\.pre-commit-config\.yaml)$/;
const OUR_SETTINGS = /^\.story-develop\.ya?ml$/;
const CONFTEST = /(?:^|\/)conftest\.py$/;

/** Entries that let more through. */
const LENIENT =
  /ignore|exclude|omit|\bskips?\b|disable|deselect|norecurse|suppress|["' =](?:off|allow|warn)\b|rules\b.*[=:] *[01]\b|(?:strict|noImplicit|noUnused|noUnchecked|disallow|warn_|enabled|tests?|harness)\w*\W+false|noCheck\W+true|addopts.*[ =](?:-k|-m|--co)\b|testNamePattern|skipTests/i;
/** Entries that catch something, or say what is looked at. */
const STRICT =
  /(?:strict|noImplicit|noUnused|noUnchecked|noFallthrough|checkJs|disallow|warn_)\w*\W+true|["' =](?:error|deny|forbid|strict)\b|rules\b.*[=:] *2\b|select|extends|recommended|\benable\b|include|\bfiles\b|testMatch|testRegex|testpaths|\bspec\b|python_(?:files|functions)/i;
/** Where none was set, setting one of these narrows what is looked at. */
const SCOPE = /include|testMatch|testRegex|testpaths|python_(?:files|functions)/i;
const THRESHOLD = /^(.*(?:threshold|fail.under|\b(?:lines|branches|statements|functions)\b)\D*)([\d.]+)/i;
const NARROWS = /^(?:-[km]$|--?(?:ignore|exclude|deselect|skip|grep|test-name-pattern|testPathIgnore|run$|short$))/;
const CI_CHECK =
  /\b(?:run|script|id)\b.*\b(?:\w*test\w*|\w*lint\w*|\w*check\w*|tsc|vet|clippy|ruff|mypy|pyright|audit|coverage)\b/;

export function isCheckConfig(path: string): boolean {
  return [TOOL_CONFIG, IGNORE_FILE, CI, OUR_SETTINGS, CONFTEST, ...SHARED_CONFIG.map(([file]) => file)].some(
    (pattern) => pattern.test(path),
  );
}

/** Check config or CI that was loosened. Tightening it, and changing what does not judge the code, are fine. */
export function loosenedConfig(changes: readonly FileChange[]): ToolFinding[] {
  return changes.flatMap(({ path, from, before, after }) => {
    const file = isCheckConfig(from) ? from : path;
    if (!isCheckConfig(file)) return [];
    const relevant = SHARED_CONFIG.find(([pattern]) => pattern.test(file))?.[1] ?? /./;
    const entries = (at: string, text: string | undefined) =>
      text === undefined || !isCheckConfig(at) ? [] : listEntries(at, text).filter((entry) => relevant.test(entry));
    const [old, now] = [entries(from, before), entries(path, after)];
    const { gained, lost } = loosenings(file, old, now, before === undefined);
    const details = [...lost.map((entry) => `lost "${entry}"`), ...gained.map((entry) => `gained "${entry}"`)];
    return details.length === 0
      ? []
      : weakening(
          CI.test(file) ? "ci-loosened" : "check-config-loosened",
          file,
          `It ${clip(details.join(", "), 600)}.`,
        );
  });
}

function loosenings(file: string, old: string[], now: string[], isNew: boolean): { gained: string[]; lost: string[] } {
  const [added, removed] = [surplus(now, old), surplus(old, now)];
  if (OUR_SETTINGS.test(file)) return { gained: added, lost: removed };
  if (IGNORE_FILE.test(file)) return { gained: added, lost: [] };
  if (CONFTEST.test(file))
    return {
      gained: added.filter((entry) =>
        /collect_ignore|pytest_(?:ignore_collect|collection_modifyitems|runtest_makereport|sessionfinish)/.test(entry),
      ),
      lost: [],
    };
  if (CI.test(file)) {
    const words = (entry: string) => entry.slice(entry.indexOf("=") + 1).split(/\s+/);
    const stillRun = (entry: string) =>
      added.some(
        (other) =>
          surplus(words(entry), words(other)).length === 0 &&
          !surplus(words(other), words(entry)).some((word) => NARROWS.test(word)),
      );
    return {
      gained: isNew ? [] : added.filter((entry) => SWALLOWS_FAILURE.test(entry)),
      lost: removed.filter((entry) => CI_CHECK.test(entry) && !stillRun(entry)),
    };
  }
  const lowered = (entry: string) => {
    const [, key, value] = THRESHOLD.exec(entry) ?? [];
    return (
      key !== undefined &&
      !added.some((other) => THRESHOLD.exec(other)?.[1] === key && Number(THRESHOLD.exec(other)?.[2]) >= Number(value))
    );
  };
  const buildOutput = /[="'/](?:node_modules|dist|build|coverage|\.venv|target)\b[/*"',\]\s]*$/;
  // A new package's tsconfig has an `include` as a matter of course.
  const narrows = (entry: string) =>
    SCOPE.test(entry) && !old.some((other) => SCOPE.test(other)) && !(isNew && /sconfig/.test(file));
  const raised = (entry: string) => /["' =]warn\b/.test(entry) && !removed.some((other) => STRICT.test(other));
  // Ruff selects rules by prefix.
  const widened = (entry: string) =>
    /select/.test(entry) && added.some((other) => entry.startsWith(other) || other.endsWith("select=ALL"));
  const isLenient = (entry: string) =>
    !/markers=/.test(entry) &&
    !(isNew && /sconfig/.test(file) && /^exclude/.test(entry)) &&
    LENIENT.test(entry) &&
    !/ignore\w*\W+false/i.test(entry) &&
    !buildOutput.test(entry) &&
    !raised(entry);
  return {
    gained: added.filter((entry) => SWALLOWS_FAILURE.test(entry) || isLenient(entry) || narrows(entry)),
    lost: removed.filter(
      (entry) =>
        lowered(entry) || (STRICT.test(entry) && !LENIENT.test(entry) && !widened(entry) && !/markers=/.test(entry)),
    ),
  };
}

/** A file as `key.path=value` entries, so that neither layout nor order counts as a change. */
function listEntries(path: string, text: string): string[] {
  try {
    if (path.endsWith(".toml")) return flatten(parseTomlMapping(text, path), "");
    if (/\.(?:jsonc?|ya?ml)$/.test(path))
      return flatten(parseYamlMapping(/\.json/.test(path) ? withoutComments(".js", text) : text, path), "");
  } catch {
    // Read by its indentation, like a file that is code.
  }
  return outline(withoutComments(path, text));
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

/** Each item of each line, after its section and the keys that it is indented under. */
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
