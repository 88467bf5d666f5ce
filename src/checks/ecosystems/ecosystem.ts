import type { CheckName } from "../../config/rules/check-names.js";
import type { Tree } from "../../lib/file-tree.js";
import type { Rule } from "../../syntax/rules/search.js";
import type { Requirement } from "../../toolchains/rules/requirement.js";
import type { Command } from "../rules/checks.js";
import type { CodeSyntax } from "./code-syntax.js";

/** A language with its build tools. `test/unit/ecosystems.test.ts` has the contract that each must keep. */
export interface Ecosystem {
  /** Stored with each run, so it must not change. */
  name: string;
  /** The hosts of its public package registries. */
  registries: string[];
  /** The host that its package managers download a GitHub dependency from, if they do not clone it. */
  gitHubArchiveHost?: string;
  /** Matches the name of a file that makes its folder a project. */
  marker: RegExp;
  /** Matches the path of a source file. A folder with a marker and no source is not a project. */
  source: RegExp;
  /** Matches the path of a file that decides what the setup installs. A change to one means a new install. */
  manifest: RegExp;
  /** Matches what the setup leaves in the tree that can be reused for any commit with the same manifests. */
  installed?: RegExp;
  /** Matches what the setup leaves in the tree that is not worth keeping, because the checks build it again. */
  scratch?: RegExp;
  /** How tests are written, in each of its languages. */
  tests: TestSyntax[];
  /** How changed lines are measured and mutated. */
  code: CodeSyntax;
  /** Not needed if its runners write JUnit XML, or print each test's result, without being asked. */
  testReporter?: TestReporter;
  /** Whether the project in `dir` also covers the projects below it. */
  isWorkspace(tree: Tree, dir: string): Promise<boolean>;
  describe(tree: Tree, dir: string, layout: Layout): Promise<Project>;
}

interface Layout {
  /** The folders of the workspace's members. */
  members: string[];
  /** The project has no tests, while other code in the repo does. A site's assets are an example. */
  secondary: boolean;
}

export interface Project {
  tools: Requirement[];
  setup: SetupStep[];
  /** Only the checks that this project has. */
  checks: Partial<Record<CheckName, ProjectCheck[]>>;
  notices?: string[];
}

/** A detected command that installs dependencies. */
export interface SetupStep extends Command {
  /** Commands to try, in order, if this one fails on the base commit. */
  otherwise?: string[];
  /** If it fails, it is left out, and the checks show whether the project needed it. */
  optional?: boolean;
}

/** A check in one project's folder. It uses the first of `ways` that works on the base commit. */
export interface ProjectCheck extends Pick<Command, "dir" | "bin"> {
  ways: Way[];
}

/** One way to run a check. */
export interface Way extends Pick<Command, "line" | "warnings"> {
  /** A command that succeeds if the sandbox can run `line`. */
  probe: string;
  /** The probe also tests whether the project uses the tool, so its failure is not worth a notice. */
  ifInUse?: boolean;
  /** The project has not chosen the tool, so it is used only if `develop_check_states` names the check. */
  ifNamed?: boolean;
}

export interface TestSyntax {
  /** The files must also have a grammar in `syntax/`. */
  extension: RegExp;
  /** Any source file may have tests in it, and not only a test file. */
  besideCode?: true;
  /** Whether the usual runner finds the tests of a file at this path. */
  isCollected(path: string): boolean;
  rules: {
    /** Captures `$NAME`. If the test is more than the matched node, it runs from `$FIRST` to `$LAST`. */
    test: Rule;
    /** What disables the test that it is in. If it captures `$SCOPE`, it disables every test in that node. */
    skip: Rule;
    /** What turns off a whole group or file of tests, or all but a few. */
    groupSkip: Rule;
    /** A declaration without which another file's tests are not compiled. */
    testModule?: Rule;
    comment: Rule;
    /** The text between a string's quotes. */
    stringContent: Rule;
  };
}

/** Makes a test runner report each test's result, without changing the project's test command. */
export interface TestReporter {
  /** Matches a word of a command that calls the runner, for a repo with no manifest of this ecosystem. */
  runner: RegExp;
  /** Given the words of the programs that the command runs, gives options to add to variables, and folders for PATH. */
  configure(words: readonly string[], nodeVersion: string): { options?: Record<string, string[]>; path?: string[] };
}

/** By default the probe tests that the command's program exists. */
export function way(line: string, probe = `command -v ${line.split(" ")[0]}`): Way {
  return { line, probe };
}

export function ifNamed(usual: Way): Way {
  return { ...usual, ifNamed: true };
}

export const SEMGREP = way("semgrep scan --config p/default --metrics off --error --quiet --sarif");

export const CI_FILE =
  /^(?:\.(?:github|gitea|forgejo)\/workflows\/[^/]+\.ya?ml|\.gitlab-ci\.yml|\.circleci\/config\.yml|\.woodpecker\.ya?ml|\.pre-commit-config\.yaml)$/;

/** The text of the repo's CI and pre-commit files, which show which tools it uses. */
export async function readCiConfig(tree: Tree): Promise<string> {
  const paths = tree.paths.filter((path) => CI_FILE.test(path));
  return (await Promise.all(paths.slice(0, 50).map((path) => tree.text(path)))).join("\n");
}
