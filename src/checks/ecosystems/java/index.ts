import { quote } from "shell-quote";
import { getFileName, isUnder, joinPath, type Tree } from "../../../lib/file-tree.js";
import { getMapping, getText, getValue, listAt, readManifest } from "../../../lib/manifests.js";
import {
  type Requirement,
  requireAnyVersion,
  requirePinnedVersion,
  requireVersionRange,
} from "../../../toolchains/rules/requirement.js";
import { type Ecosystem, type Project, type ProjectCheck, way } from "../ecosystem.js";
import { JAVA_CODE } from "./code.js";
import { JAVA_TESTS, KOTLIN_TESTS } from "./tests.js";

const GRADLE_FILE = /^(?:build|settings)\.gradle(?:\.kts)?$/;
const MVN = "mvn --batch-mode --no-transfer-progress";
const GRADLE = "gradle --no-daemon --console=plain";

/** The last JDK that compiles for each old release. */
const LAST_JDK: Record<string, number> = { 5: 8, 6: 11, 7: 19 };
/** The JDKs that each major version of Gradle runs on, as of its first release that supports a new LTS JDK. */
const GRADLE_JDKS: Record<string, string> = { 4: "8", 5: "8 - 11", 6: "8 - 11", 7: "8 - 17", 8: "8 - 21", 9: ">=17" };

/**
 * Java and Kotlin, built by Maven or Gradle. The version that a wrapper names is installed, and the wrapper is not run.
 */
export const java: Ecosystem = {
  name: "Java",
  registries: ["repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org"],
  marker: /^(?:pom\.xml|(?:build|settings)\.gradle(?:\.kts)?)$/,
  source: /\.(?:java|kt|groovy|scala)$/,
  manifest: /(?:^|\/)(?:pom\.xml|[^/]+\.gradle(?:\.kts)?|gradle\.properties|libs\.versions\.toml)$/,
  tests: [JAVA_TESTS, KOTLIN_TESTS],
  code: JAVA_CODE,
  scratch: /(?:^|\/)(?:target|build|\.gradle|\.kotlin|\.flattened-pom\.xml)$/,
  isWorkspace: async () => true,

  describe(tree, dir) {
    return tree.has(joinPath(dir, "pom.xml")) ? describeMaven(tree, dir) : describeGradle(tree, dir);
  },
};

async function describeMaven(tree: Tree, dir: string): Promise<Project> {
  const path = joinPath(dir, "pom.xml");
  const pom = getValue(await readManifest(tree, path, "xml"), "project");
  const properties = getMapping(pom, "properties");
  const plugins = [
    ...listAt(pom, "build", "plugins", "plugin"),
    ...listAt(pom, "build", "pluginManagement", "plugins", "plugin"),
  ];
  const compiler = getMapping(
    plugins.find((each) => getText(each, "artifactId") === "maven-compiler-plugin"),
    "configuration",
  );
  const release = [
    ...["release", "source"].flatMap((key) => [getText(compiler, key), getText(properties, `maven.compiler.${key}`)]),
    getText(properties, "java.version"),
  ]
    .map((value) => value?.replace(/\$\{(.+)\}/, (_, name: string) => getText(properties, name) ?? ""))
    .find(Boolean);
  /** Runs a plugin's goal only if the pom configures the plugin, which would otherwise impose its default style. */
  function goal(name: string, line: string): ProjectCheck[] {
    const entries = plugins.filter((each) => getText(each, "artifactId") === name);
    const execution = entries
      .flatMap((each) => listAt(each, "executions", "execution"))
      .find((each) => getValue(each, "configuration"));
    const isConfigured = execution ?? entries.find((each) => getValue(each, "configuration"));
    return isConfigured
      ? [
          {
            dir,
            bin: [],
            ways: [way(`${MVN} ${line}${execution ? `@${quote([getText(execution, "id") ?? "default"])}` : ""}`)],
          },
        ]
      : [];
  }
  return {
    tools: [
      ...requireJdkFor(release, path),
      ...(await readWrapper(tree, "maven", joinPath(dir, ".mvn/wrapper/maven-wrapper.properties"))),
      requireAnyVersion("java", path),
      requireAnyVersion("maven", path),
    ],
    setup: [{ dir, bin: [], line: `${MVN} --quiet test -DskipTests`, optional: true }],
    checks: {
      format: goal("spotless-maven-plugin", "spotless:apply"),
      lint: goal("maven-checkstyle-plugin", "checkstyle:check"),
      test: [{ dir, bin: [], ways: [way(`${MVN} --fail-at-end test`)] }],
    },
  };
}

async function describeGradle(tree: Tree, dir: string): Promise<Project> {
  const paths = tree.paths.filter((path) => isUnder(path, dir) && GRADLE_FILE.test(getFileName(path)));
  const [path = ""] = paths.toSorted((a, b) => a.length - b.length);
  // A build script is a program, so it is only searched for the usual phrases.
  const scripts = (await Promise.all(paths.slice(0, 100).map((each) => tree.text(each)))).join("\n");
  const wrapper = await readWrapper(tree, "gradle", joinPath(dir, "gradle/wrapper/gradle-wrapper.properties"));
  const toolchain = /(?:JavaLanguageVersion\.of|jvmToolchain)\((\d+)\)/.exec(scripts)?.[1];
  const release = /sourceCompatibility\s*=\s*(?:JavaVersion\.VERSION_|["'])?([\d._]+)/.exec(scripts)?.[1];
  const task = (plugin: RegExp, name: string): ProjectCheck[] =>
    plugin.test(scripts) ? [{ dir, bin: [], ways: [way(`${GRADLE} ${name}`)] }] : [];
  return {
    tools: [
      ...requirePinnedVersion("java", toolchain, path),
      ...wrapper.flatMap(({ range, source }) =>
        requireVersionRange("java", GRADLE_JDKS[range.split(".")[0] ?? ""], source),
      ),
      ...requireJdkFor(release?.replaceAll("_", "."), path),
      ...wrapper,
      requireAnyVersion("java", path),
      requireAnyVersion("gradle", path),
    ],
    setup: [{ dir, bin: [], line: `${GRADLE} --quiet testClasses`, optional: true }],
    checks: {
      format: task(/\bspotless\b/, "spotlessApply"),
      lint: [...task(/\bcheckstyle\b/, "checkstyleMain"), ...task(/\bktlint\b/, "ktlintCheck")],
      test: [{ dir, bin: [], ways: [way(`${GRADLE} --continue test`)] }],
    },
  };
}

/** The JDKs that can compile for a release, such as `1.8` or `17`. */
function requireJdkFor(written: string | undefined, source: string): Requirement[] {
  const release = /^(?:1\.)?(\d+)/.exec(written ?? "")?.[1];
  const last = release && LAST_JDK[release];
  return requireVersionRange("java", release && `>=${release}${last ? ` <=${last}` : ""}`, source);
}

async function readWrapper(tree: Tree, tool: "maven" | "gradle", path: string): Promise<Requirement[]> {
  const address = getText(await readManifest(tree, path, "ini"), "distributionUrl");
  return requirePinnedVersion(tool, /-(\d[\d.]*)[^/]*-(?:bin|all)\.\w+$/.exec(address ?? "")?.[1], path);
}
