import { quote } from "shell-quote";
import { getFolder, isUnder, joinPath, type Tree } from "../../../lib/file-tree.js";
import { getText, getValue, readManifest } from "../../../lib/manifests.js";
import {
  convertPythonRange,
  type Requirement,
  requireAnyVersion,
  requireVersionRange,
} from "../../../toolchains/rules/requirement.js";
import { type Ecosystem, ifNamed, type ProjectCheck, readCiConfig, type Way, way } from "../ecosystem.js";
import { PYTHON_CODE } from "./code.js";
import { type PythonConfig, planPythonInstall, readPythonConfig } from "./install.js";
import { PYTEST_REPORTER, PYTHON_TESTS } from "./tests.js";

const TEST_FILE = /(?:^|\/)(?:test_[^/]*|[^/]*_tests?|tests?)\.py$/;

/** The config files that show that a project uses a tool. So does a section in pyproject.toml, setup.cfg or tox.ini. */
const TOOL_FILES = {
  ruff: ["ruff.toml", ".ruff.toml"],
  black: [],
  flake8: [".flake8"],
  mypy: ["mypy.ini", ".mypy.ini"],
  pyright: ["pyrightconfig.json"],
};
type CheckTool = keyof typeof TOOL_FILES;

/** As a module, a tool runs in the project's environment and sees its dependencies. */
const asModule = (line: string, before = "") =>
  way(`${before}python3 -m ${line}`, `python3 -c "import ${line.split(" ")[0]}"`);

const RUFF_CHECK = "ruff check --no-fix --output-format concise";
const DJANGO = way("python3 manage.py test", 'python3 -c "import django" && ! python3 -c "import pytest_django"');

export const python: Ecosystem = {
  name: "Python",
  registries: ["pypi.org", "files.pythonhosted.org"],
  marker: /^(?:pyproject\.toml|setup\.cfg|setup\.py|pytest\.ini|tox\.ini|requirements\.txt)$/,
  source: /(?<!(?:^|\/)setup)\.py$/,
  manifest:
    /(?:^|\/)(?:pyproject\.toml|setup\.(?:py|cfg)|tox\.ini|(?:uv|poetry)\.lock|requirements(?:[^/]*|\/[^/]+)\.(?:txt|in))$/,
  tests: [PYTHON_TESTS],
  code: PYTHON_CODE,
  testReporter: PYTEST_REPORTER,
  installed: /(?:^|\/)(?:\.venv|[^/]+\.egg-info|_*version_*\.py|uv\.lock|poetry\.lock)(?:\/|$)/,
  scratch: /(?:^|\/)(?:__pycache__|build|\.eggs|\.pdm-build)$/,

  async isWorkspace(tree, dir) {
    const pyproject = await readManifest(tree, joinPath(dir, "pyproject.toml"), "toml");
    return getValue(pyproject, "tool", "uv", "workspace") !== undefined;
  },

  async describe(tree, dir, { secondary }) {
    const config = await readPythonConfig(tree, dir);
    const install = await planPythonInstall(tree, dir, config);
    const [line, ...otherwise] = install.lines;
    const here = (...ways: Way[]): ProjectCheck[] =>
      ways.length > 0 ? [{ dir, bin: [joinPath(dir, ".venv/bin")], ways }] : [];
    const chosen = await findChosenTools(tree, dir, config);
    const when = (tool: CheckTool, command: string) => (chosen.includes(tool) ? [way(command)] : []);

    const own = tree.paths.filter((path) => isUnder(path, dir));
    // Where the project may not have been installed, a src/ layout has to be put on the path.
    const hasSrc = own.some((path) => isUnder(path, joinPath(dir, "src")));
    const before = hasSrc && (install.optional || !install.installsProject) ? "PYTHONPATH=src " : "";
    const runners = ["pytest", ...(await findUnittest(tree, dir, own))];
    const direct = [
      ...(tree.has(joinPath(dir, "manage.py")) ? [DJANGO] : []),
      ...runners.map((runner) => asModule(runner, before)),
    ];
    // tox builds an environment for each run, so it goes first only when it does more than call a test runner.
    const toxCommands = config.tox.commands && JSON.stringify(config.tox.commands);
    const tox = toxCommands ? [way("tox run -e py -x testenv.pass_env+=PYTEST_ADDOPTS")] : [];
    const toxFirst = !/py\.?test|unittest/.test(String(toxCommands));
    const measured = (runner: string) =>
      way(
        `${before}python3 -m coverage run -m ${runner} && python3 -m coverage report`,
        `python3 -c "import coverage, ${runner.split(" ")[0]}"`,
      );

    const source = joinPath(dir, "pyproject.toml");
    return {
      tools: [
        ...readPythonVersion(dir, config),
        ...install.tools,
        ...chosen.flatMap((tool) => (tool === "pyright" ? [] : requireAnyVersion(tool, source))),
        ...(toxCommands && toxFirst ? [requireAnyVersion("tox", source)] : []),
      ],
      setup: [{ dir, line, otherwise, bin: [], optional: install.optional }],
      checks: {
        format: here(
          ...when("black", "black ."),
          ...when("ruff", "ruff format").map(onlyIfInUse),
          ifNamed(way("ruff format")),
        ),
        lint: here(
          ...when("ruff", RUFF_CHECK),
          ...when("flake8", "flake8 --extend-exclude .venv"),
          ifNamed(way(RUFF_CHECK)),
        ),
        typecheck: here(
          ...when("mypy", buildMypyCommand(config)),
          ...when("pyright", "pyright"),
          ...["pyright", buildMypyCommand(config)].map((line) => ifNamed(way(line))),
        ),
        // pytest fails where it finds no test.
        test: secondary ? [] : here(...(toxFirst ? [...tox, ...direct] : [...direct, ...tox])),
        coverage: secondary ? [] : here(...runners.map(measured)),
        // Low severities are left out, because bandit reports every `assert` in a test as one.
        sast: here(way("bandit --recursive . --exclude ./.venv --severity-level medium --quiet")),
        "dep-audit": install.optional ? [] : here(way("pip-audit --format json --path .venv/lib/*/site-packages")),
      },
    };
  },
};

/**
 * Many projects lint with ruff but do not format with it. A project that does is one where it has nothing to change.
 */
function onlyIfInUse(format: Way): Way {
  return { ...format, probe: `${format.line} --check`, ifInUse: true };
}

function buildMypyCommand({ pyproject, setupCfg }: PythonConfig): string {
  const settings = getValue(pyproject, "tool", "mypy") ?? setupCfg.mypy;
  const namesFiles = ["files", "packages", "modules"].some((key) => getValue(settings, key));
  return `mypy --python-executable "$(command -v python3)"${namesFiles ? "" : " ."}`;
}

function readPythonVersion(dir: string, { pyproject, setupCfg, setupPy }: PythonConfig): Requirement[] {
  const written = {
    "pyproject.toml":
      getText(pyproject, "project", "requires-python") ??
      getText(pyproject, "tool", "poetry", "dependencies", "python"),
    "setup.cfg": getText(setupCfg, "options", "python_requires"),
    "setup.py": /python_requires\s*=\s*["']([^"']+)/.exec(setupPy)?.[1],
  };
  return [
    ...Object.entries(written).flatMap(([name, specifiers]) =>
      requireVersionRange("python", specifiers && convertPythonRange(specifiers), joinPath(dir, name)),
    ),
    requireAnyVersion("python", "the project"),
  ];
}

async function findChosenTools(tree: Tree, dir: string, { pyproject, setupCfg }: PythonConfig): Promise<CheckTool[]> {
  const [toxIni, ci] = await Promise.all([readManifest(tree, joinPath(dir, "tox.ini"), "ini"), readCiConfig(tree)]);
  return (Object.keys(TOOL_FILES) as CheckTool[]).filter(
    (tool) =>
      Boolean(getValue(pyproject, "tool", tool) ?? setupCfg[tool] ?? toxIni[tool]) ||
      TOOL_FILES[tool].some((name) => tree.has(joinPath(dir, name))) ||
      new RegExp(`(?:id|run): +(?:(?:uvx|uv run|poetry run|python3? -m) +)?${tool}\\b`).test(ci),
  );
}

/** The unittest command, for a project whose environment has no pytest. */
async function findUnittest(tree: Tree, dir: string, own: readonly string[]): Promise<string[]> {
  const first = own.find((path) => TEST_FILE.test(path));
  if (!first || !/^(?:import|from) unittest\b/m.test((await tree.text(first)) ?? "")) return [];
  const start = getFolder(first).slice(dir.length).replace(/^\//, "").split("/")[0] || ".";
  return [`unittest discover -s ${quote([start])}`];
}
