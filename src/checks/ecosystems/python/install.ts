import { quote } from "shell-quote";
import { isUnder, joinPath, type Tree } from "../../../lib/file-tree.js";
import { getMapping, getText, getTexts, getValue, parseManifestText, readManifest } from "../../../lib/manifests.js";
import type { Mapping } from "../../../lib/mapping.js";
import { type Requirement, requireAnyVersion } from "../../../toolchains/rules/requirement.js";

/** The extras and dependency groups that hold what the checks need. */
const DEV_GROUP =
  /^(?:dev(?:el(?:op(?:ment)?)?)?|(?:unit.?)?test(?:s|ing)?|lint(?:ing)?|typ(?:es|ing|e.?check)|mypy|cov(?:erage)?)$/;
const REQUIREMENTS =
  /^(?:(?:(?:dev|tests?)[-_])?requirements[^/]*|requirements\/[^/]+|tests?\/requirements[^/]*)\.txt$/;
const UNRELATED_REQUIREMENTS = /docs?[-_.]|prod|publish|release|build|bench|[-_]min|constraints|upload/;

export interface PythonConfig {
  pyproject: Mapping;
  setupCfg: Mapping;
  setupPy: string;
  /** tox's default environment, from whichever file has it. */
  tox: Mapping;
}

export async function readPythonConfig(tree: Tree, dir: string): Promise<PythonConfig> {
  const read = (name: string, format: "toml" | "ini") => readManifest(tree, joinPath(dir, name), format);
  const [pyproject, setupCfg] = [await read("pyproject.toml", "toml"), await read("setup.cfg", "ini")];
  const legacy = parseManifestText(getText(pyproject, "tool", "tox", "legacy_tox_ini"), "ini");
  const tox =
    getValue(await read("tox.ini", "ini"), "testenv") ??
    getValue(await read("tox.toml", "toml"), "env_run_base") ??
    getValue(pyproject, "tool", "tox", "env_run_base") ??
    legacy.testenv ??
    setupCfg.testenv;
  return { pyproject, setupCfg, setupPy: (await tree.text(joinPath(dir, "setup.py"))) ?? "", tox: getMapping(tox) };
}

interface PythonInstall {
  tools: Requirement[];
  /** Alternative commands that create `.venv`. The one that installs the most comes first. */
  lines: [string, ...string[]];
  /** It installs the project itself, so its source is on Python's path. */
  installsProject: boolean;
  /** The project declares no dependency, so the sandbox's own Python may be enough. */
  optional: boolean;
}

export async function planPythonInstall(tree: Tree, dir: string, config: PythonConfig): Promise<PythonInstall> {
  const { pyproject } = config;
  const groups = pickNames(getMapping(pyproject, "dependency-groups"), getTexts(config.tox, "dependency_groups"));
  const groupFlags = groups.map((group) => ` --group ${quote([group])}`).join("");
  const managed = { installsProject: true, optional: false };

  if (tree.has(joinPath(dir, "uv.lock")) || getValue(pyproject, "tool", "uv", "workspace")) {
    const sync = `uv sync --all-packages${groupFlags}`;
    const locked = tree.has(joinPath(dir, "uv.lock")) ? " --locked" : "";
    const source = joinPath(dir, "pyproject.toml");
    // The last alternative is for a project whose extras conflict.
    const lines: PythonInstall["lines"] = [`${sync} --all-extras${locked}`, `${sync} --all-extras`, sync];
    return { ...managed, tools: [requireAnyVersion("uv", source)], lines };
  }
  if (tree.has(joinPath(dir, "poetry.lock")) || getValue(pyproject, "tool", "poetry")) {
    const named = [...pickNames(getMapping(pyproject, "tool", "poetry", "group")), ...groups];
    const poetry = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry";
    const install = `${poetry} install --no-interaction --all-extras${named.map((name) => ` --with ${quote([name])}`).join("")}`;
    const lines: PythonInstall["lines"] = [install, `${poetry} lock && ${install}`, `${install} --no-root`];
    return { ...managed, tools: [requireAnyVersion("poetry", joinPath(dir, "pyproject.toml"))], lines };
  }
  return planPipInstall(tree, dir, config, groupFlags);
}

async function planPipInstall(tree: Tree, dir: string, config: PythonConfig, groups: string): Promise<PythonInstall> {
  const { pyproject, setupCfg, setupPy, tox } = config;
  const files = tree.paths.flatMap((path) => (isUnder(path, dir) ? path.slice(joinPath(dir, "").length) : []));
  const listed: string[] = [];
  for (const name of files.filter((file) => REQUIREMENTS.test(file) && !UNRELATED_REQUIREMENTS.test(file)))
    if (/^\s*[^#\s]/m.test((await tree.text(joinPath(dir, name))) ?? "")) listed.push(`-r ${quote([name])}`);
  const hatch = getMapping(pyproject, "tool", "hatch", "envs");
  const forTests = [
    // A line with a factor or a substitution is for some of tox's environments only.
    ...getTexts(tox, "deps").filter((line) => !/^[\w,!{}.-]+:\s|\{/.test(line)),
    ...["default", "test", "hatch-test"].flatMap((name) => getTexts(hatch, name, "dependencies")),
    ...pickNames(getMapping(pyproject, "tool", "pdm", "dev-dependencies")).flatMap((name) =>
      getTexts(pyproject, "tool", "pdm", "dev-dependencies", name),
    ),
  ].map((line) => (/^-[rc]/.test(line) ? `${line.slice(0, 2)} ${quote([line.slice(2).trim()])}` : quote([line])));

  const declared = {
    ...getMapping(pyproject, "project", "optional-dependencies"),
    ...getMapping(setupCfg, "options", "extras_require"),
    // setup.py is a program, so its extras are guessed. pip only warns about one that does not exist.
    ...(/extras_require/.test(setupPy) && { dev: [], test: [], tests: [], testing: [] }),
  };
  const extras = pickNames(declared, getTexts(tox, "extras"));
  const installsProject = Boolean(pyproject.project ?? pyproject["build-system"] ?? (setupPy || setupCfg.metadata));
  const project = (names: string[]) =>
    installsProject ? [`-e ${quote([names.length > 0 ? `.[${names.join(",")}]` : "."])}`] : [];
  const ownDependencies = getTexts(pyproject, "project", "dependencies").map((each) => quote([each]));

  // Dependency groups need a newer pip than Python comes with.
  const pip = (packages: string[], flags = "") =>
    `python3 -m venv ${flags && "--upgrade-deps "}--clear .venv && .venv/bin/pip install --quiet ${["pytest", "coverage", ...new Set(packages)].join(" ")}${flags}`;
  const fullest = pip([...listed, ...forTests, ...project(extras)], groups);
  const plainer = [
    pip([...forTests, ...project(extras.filter((name) => /test/.test(name)))]),
    // An application may not be installable as a package, so this installs only its dependencies.
    pip([...listed, ...forTests, ...ownDependencies], groups),
  ];
  return {
    tools: [],
    lines: [fullest, ...new Set(plainer.filter((line) => line !== fullest))],
    installsProject,
    optional: listed.length + forTests.length + extras.length + ownDependencies.length + groups.length === 0,
  };
}

function pickNames(declared: Mapping, alsoWanted: readonly string[] = []): string[] {
  return Object.keys(declared).filter((name) => DEV_GROUP.test(name) || alsoWanted.includes(name));
}
