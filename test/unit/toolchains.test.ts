import { expect, test } from "vitest";
import { detect } from "../../src/checks/ecosystems/index.js";
import { draftGate } from "../../src/checks/rules/check-set.js";
import { resolveSettings } from "../../src/config/rules/resolve.js";
import { findGitDependencies } from "../../src/sandbox/rules/git-dependencies.js";
import {
  pickVersion,
  readVersion,
  requirePinnedVersion,
  requireVersionRange,
  satisfies,
  widenToSeries,
} from "../../src/toolchains/rules/requirement.js";
import { layer } from "../support/records.js";
import { treeOf } from "../support/trees.js";

const json = JSON.stringify;
const NODE = { "package.json": "{}", "a.js": "" };
const PYTHON = { "pyproject.toml": "", "a.py": "" };
const RUST = { "Cargo.toml": "", "src/lib.rs": "" };
const pom = (inner) => ({ "pom.xml": `<?xml version="1.0"?><project xmlns="x">${inner}</project>`, "A.java": "" });
const wrapper = (version) => ({
  "gradle/wrapper/gradle-wrapper.properties": `#Date\ndistributionUrl=https\\://services.gradle.org/distributions/gradle-${version}-bin.zip\n`,
});

async function rangesOf(files, project = {}) {
  const { tools } = draftGate(resolveSettings([layer("project", project)]), await detect(treeOf(files)));
  return Object.fromEntries(tools.map(({ tool, range }) => [tool, range]));
}

test.each([
  [{ ...NODE, ".nvmrc": "# pinned\nv18.19.0 \n" }, { node: "18.19.0" }],
  [{ ...NODE, ".nvmrc": "lts/iron" }, { node: "20" }],
  [{ ...NODE, ".node-version": "lts/*" }, { node: "*" }],
  [{ ...NODE, "package.json": json({ engines: { node: "^20 || >=22" } }) }, { node: "^20 || >=22" }],
  [{ ...NODE, "package.json": json({ engines: { node: ">=16" } }), ".nvmrc": "22" }, { node: "22" }],
  [{ ...NODE, "package.json": json({ engines: { node: ">=22" } }), ".nvmrc": "lts/*" }, { node: ">=22" }],
  [{ ...PYTHON, ".python-version": "env2" }, { python: "*" }],
  [
    { "build.gradle": "sourceCompatibility = 17", "A.java": "", ...wrapper("8.5") },
    { java: ">=8.0.0 <22.0.0-0 >=17.0.0" },
  ],
  [{ ...NODE, "package.json": json({ volta: { node: "20.1.0" } }) }, { node: "20.1.0" }],
  [{ ...NODE, "package.json": json({ packageManager: "pnpm@9.1.0+sha512.abc" }) }, { pnpm: "9.1.0" }],
  [{ ...NODE, "package.json": json({ packageManager: "yarn@4.5.0" }) }, { yarn: "4.5.0" }],
  [{ ...NODE, "pnpm-lock.yaml": "lockfileVersion: '6.0'\n" }, { pnpm: "8" }],
  [{ ...NODE, "yarn.lock": "__metadata:\n  version: 8\n" }, { yarn: ">=2" }],
  [{ ...NODE, "bun.lock": "" }, { bun: "*" }],
  [{ ...PYTHON, ".python-version": "3.10\n3.9\n" }, { python: "3.10" }],
  [{ ...PYTHON, "pyproject.toml": 'project.requires-python = ">=3.9, <3.13, !=3.9.1"' }, { python: ">=3.9.0 <3.13.0" }],
  [{ ...PYTHON, "pyproject.toml": '[project]\nrequires-python = "~=3.11.2"' }, { python: "~3.11.2" }],
  [
    { ...PYTHON, "pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.10"' },
    { python: "^3.10", poetry: "*" },
  ],
  [{ ...PYTHON, "setup.cfg": "[options]\npython_requires = >= 3.7\n" }, { python: ">=3.7.0" }],
  [{ ...PYTHON, "uv.lock": "" }, { uv: "*" }],
  [{ "go.mod": "module a\n\ngo 1.22\n\ntoolchain go1.24.4\n", "a.go": "" }, { go: ">=1.24.4" }],
  [{ ...RUST, "rust-toolchain.toml": '[toolchain]\nchannel = "stable"\ncomponents = ["miri"]' }, { rust: "*" }],
  [{ ...RUST, "rust-toolchain": "1.80.1\n" }, { rust: "1.80.1" }],
  [{ ...RUST, "Cargo.toml": '[package]\nrust-version = "1.70"' }, { rust: ">=1.70" }],
  [
    { ".tool-versions": "nodejs 20.11.1 18.0.0 # both\njava temurin-21.0.2+13\nruby 3.3\n" },
    { node: "20.11.1", java: "21" },
  ],
  [
    { "mise.toml": '[tools]\npython = ["3.12", "3.11"]\ngo = { version = "1.23" }\n"npm:pnpm" = "9"' },
    { python: "3.12", go: "1.23", pnpm: "9" },
  ],
  [{ ".sdkmanrc": "java=17.0.9-tem\n" }, { java: "17" }],
  [pom("<properties><maven.compiler.release>21</maven.compiler.release></properties>"), { java: ">=21", maven: "*" }],
  [
    pom("<properties><v>1.6</v><maven.compiler.source>$" + "{v}</maven.compiler.source></properties>"),
    { java: ">=6 <=11" },
  ],
  [
    { "build.gradle.kts": "kotlin { jvmToolchain(21) }", "A.kt": "", ...wrapper("8.10.2") },
    { java: "21", gradle: "8.10.2" },
  ],
  [
    { "build.gradle": "sourceCompatibility = '1.8'", "A.java": "", ...wrapper("6.9") },
    { java: "8 - 11", gradle: "6.9" },
  ],
  [
    { ...PYTHON, ".devcontainer/devcontainer.json": '// ours\n{ "image": "r.example/python:1-3.12-bookworm", }' },
    { python: "3.12" },
  ],
])("the versions in %j are read", async (files, ranges) => {
  expect(await rangesOf(files)).toMatchObject(ranges);
});

test("develop_toolchains outranks the repo, and refuses a version that YAML has made a fraction of", async () => {
  const files = { ...NODE, ".nvmrc": "99", ".python-version": "2.1" };
  expect(await rangesOf(files, { develop_toolchains: { node: 22, python: "any" } })).toMatchObject({
    node: "22",
    python: "*",
  });
  await expect(rangesOf(files, { develop_toolchains: { python: 3.1 } })).rejects.toThrow(/in quotes/);
});

test("a devcontainer's commands follow the detected setup, in each form that they take", async () => {
  const config = { onCreateCommand: ["echo", "a b"], postCreateCommand: { one: "make deps", two: ["true"] } };
  const { setup } = await detect(treeOf({ ...RUST, ".devcontainer.json": json(config) }));
  expect(setup.map(({ line }) => line)).toEqual(["cargo fetch", "echo 'a b'", "make deps", "true"]);
});

test.each([
  ["java", "javac 1.8.0_412", "8.0.0"],
  ["java", "javac 21", "21.0.0"],
  ["go", "go version go1.24.4 linux/amd64", "1.24.4"],
  ["rust", "rustc 1.97.0-nightly (abc 2026-05-01)", "1.97.0-nightly"],
])("%s's %j is version %s", (tool, printed, version) => {
  expect(readVersion(tool, printed)).toBe(version);
});

test("the version to install is the nearest to the usual one, and a pin can fall back only within its series", () => {
  const available = ["16.20.0", "20.1.0", "22.1.0", "22.9.0", "24.0.0", "24.3.0", "26.0.0", "27.0.0rc1"];
  const pick = (range) => pickVersion(available, requireVersionRange("node", range, "")[0]);
  expect([">=18", "<21", ">=23", "99"].map(pick)).toEqual(["22.9.0", "20.1.0", "24.3.0", undefined]);
  const series = (tool, version) => widenToSeries(requirePinnedVersion(tool, version, "")[0])?.range;
  expect([series("node", "20.11.1"), series("python", "3.12.4"), series("python", "3.12")]).toEqual([
    "20",
    "3.12",
    undefined,
  ]);
  expect(satisfies("1.95.0", requirePinnedVersion("rust", "nightly", "")[0])).toBe(false);
});

test("git dependencies are found in every manifest, and a project's own address is not one", async () => {
  const files = {
    "package.json": json({
      repository: "git+https://github.com/me/app.git",
      dependencies: { a: "acme/a#v1", b: "git+ssh://git@git.example:2222/acme/b.git#main", c: "^1", d: "file:x/y" },
    }),
    "package-lock.json":
      '"resolved": "git+ssh://git@github.com/acme/a.git#abc",\n"url": "git+https://github.com/x/fund"',
    "requirements.txt": "# git+https://old.example/x/y\ne @ git+https://me:pw@git.example/acme/e.git@v2#egg=e\n",
    "Cargo.toml":
      'repository = "https://github.com/me/app"\n[dependencies]\nf = { git = "https://git.example/acme/f" }',
    "go.mod": "require (\n\tgithub.com/acme/g/v2 v2.0.0\n\tgithub.com/public/h v1.0.0\n)",
    "examples/package.json": json({ dependencies: { i: "acme/i" } }),
  };
  const found = await findGitDependencies(treeOf(files), (module) => module.startsWith("github.com/acme"));
  expect(found.toSorted()).toEqual([
    "https://git.example/acme/e.git",
    "https://git.example/acme/f",
    "https://github.com/acme/a.git",
    "https://github.com/acme/g",
    "ssh://git@git.example:2222/acme/b.git",
  ]);
});
