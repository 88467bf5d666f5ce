import { shellQuote } from "../checks.js";
import { folderOf, isUnder, nameOf, type Tree, within } from "../tree.js";
import { type Ecosystem, type Need, type Way, way } from "./ecosystem.js";

const CONFIG =
  /^(?:pyproject\.toml|setup\.(?:cfg|py)|tox\.ini|\.?(?:mypy\.ini|ruff\.toml|flake8)|pyrightconfig\.json|requirements.*\.txt)$/;
const TEST_FILE = /(?:^|\/)(?:test_[^/]*|[^/]*_test)\.py$/;

/** As a module, a tool runs in the project's environment and sees its dependencies. */
const asModule = (line: string, before = "") =>
  way(`${before}python3 -m ${line}`, `python3 -c "import ${line.split(" ")[0]}"`);

export const python: Ecosystem = {
  name: "Python",
  registries: ["pypi.org", "files.pythonhosted.org"],
  marker: /^(?:pyproject\.toml|setup\.cfg|setup\.py|pytest\.ini|requirements\.txt)$/,
  source: /(?<!(?:^|\/)setup)\.py$/,

  async isWorkspace(tree, dir) {
    return /^\[tool\.uv\.workspace\]/m.test((await tree.text(within(dir, "pyproject.toml"))) ?? "");
  },

  async describe(tree, dir, { aside }) {
    const own = tree.paths.filter((path) => isUnder(path, dir));
    const configFiles = own.filter((path) => folderOf(path) === dir && CONFIG.test(nameOf(path)));
    const config = [
      ...configFiles.map(nameOf),
      ...(await Promise.all(configFiles.map((path) => tree.text(path)))),
    ].join("\n");
    const uses = (tool: string) => new RegExp(`\\b${tool}`).test(config);
    const install = await installer(tree, dir);
    const bin = install ? [within(dir, ".venv/bin")] : [];
    const need = (...ways: Way[]): Need[] => [{ dir, bin, ways }];

    // Where nothing installs the project, a src/ layout has to be put on the path.
    const before = !install && own.some((path) => isUnder(path, within(dir, "src"))) ? "PYTHONPATH=src " : "";
    const tests = own.filter((path) => TEST_FILE.test(path));
    const onUnittest =
      !uses("pytest") &&
      tests.length > 0 &&
      /^(?:import|from) unittest\b/m.test((await tree.text(tests[0] ?? "")) ?? "");
    const start =
      folderOf(tests[0] ?? "")
        .slice(dir.length)
        .replace(/^\//, "")
        .split("/")[0] || ".";
    const runners = ["pytest", ...(onUnittest ? [`unittest discover -s ${shellQuote(start)}`] : [])];
    const outside = (line: string) => (install ? [] : [way(before + line, `command -v ${line.split(" ")[0]}`)]);
    const [pyright, mypy] = [way("pyright"), way(install ? "mypy --python-executable .venv/bin/python ." : "mypy .")];

    return {
      setup: install ? [{ dir, line: install, bin: [] }] : [],
      needs: {
        format: [
          {
            dir,
            bin,
            ways: [way(uses("black") && !uses("ruff") ? "black ." : "ruff format")],
            optional: !uses("black") && !uses("ruff"),
          },
        ],
        lint: need(
          uses("flake8") && !uses("ruff")
            ? way("flake8 --extend-exclude .venv")
            : way("ruff check --output-format concise"),
        ),
        typecheck: need(...(uses("pyright") ? [pyright] : uses("mypy") ? [mypy] : [pyright, mypy])),
        // pytest fails where it finds no test.
        test: aside
          ? []
          : need(
              asModule("pytest", before),
              ...outside("pytest"),
              ...runners.slice(1).map((runner) => asModule(runner, before)),
            ),
        coverage: aside
          ? []
          : need(
              ...runners.map((runner) =>
                way(
                  `${before}python3 -m coverage run -m ${runner} && python3 -m coverage report`,
                  `python3 -c "import coverage, ${runner.split(" ")[0]}"`,
                ),
              ),
            ),
        // Low severities do not block; every `assert` in a test is one.
        sast: need(way("bandit --recursive . --exclude ./.venv --severity-level medium --quiet")),
        "dep-audit": install ? need(way("pip-audit --format json --path .venv/lib/*/site-packages")) : [],
      },
    };
  },
};

/** The command that makes `.venv`; undefined for a project with no dependencies. */
async function installer(tree: Tree, dir: string): Promise<string | undefined> {
  if (tree.has(within(dir, "uv.lock"))) return "uv sync --locked --all-packages --all-extras";
  const read = async (name: string) => (await tree.text(within(dir, name))) ?? "";
  const pyproject = await read("pyproject.toml");
  if (tree.has(within(dir, "poetry.lock")) || /^\[tool\.poetry[\].]/m.test(pyproject)) {
    return "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction --all-extras";
  }
  const packages: string[] = [];
  const files = tree.paths.flatMap((path) => (isUnder(path, dir) ? path.slice(within(dir, "").length) : []));
  for (const name of files.filter(
    (file) => /^requirements(?:[^/]*|\/[^/]+)\.txt$/.test(file) && !/docs?\.|prod/.test(file),
  )) {
    if (/^\s*[^#\s]/m.test(await read(name))) packages.push(`-r ${shellQuote(name)}`);
  }
  if (
    /^dependencies *= *\[\s*[^\s\]]|^\[project\.optional-dependencies\]/m.test(pyproject) ||
    /install_requires/.test((await read("setup.py")) + (await read("setup.cfg")))
  ) {
    packages.push("-e '.[dev,test,tests]'");
  }
  const groups = /^\[dependency-groups\]\n([\s\S]*?)(?=^\[|$(?![\s\S]))/m.exec(pyproject)?.[1] ?? "";
  for (const [group] of groups.matchAll(/^(?:dev|tests?|lint|typing)(?= *=)/gm)) packages.push(`--group ${group}`);
  return packages.length > 0
    ? `python3 -m venv ${groups && "--upgrade-deps "}.venv && .venv/bin/pip install --quiet pytest coverage ${packages.join(" ")}`
    : undefined;
}
