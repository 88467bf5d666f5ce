import { BUILT_IN_CHECKS, CHECK_NAMES, type CheckName } from "../../config/rules/check-names.js";
import { PROFILES } from "../../config/rules/profiles.js";
import type { Resolved } from "../../config/rules/resolve.js";
import { LAYER_KINDS, type Settings } from "../../config/rules/table.js";
import { InputError } from "../../lib/errors.js";
import { combineRequirements, pinnedVersion, type Requirement } from "../../toolchains/rules/requirement.js";
import { TOOLCHAIN_NAMES } from "../../toolchains/rules/tools.js";
import type { SetupStep } from "../ecosystems/ecosystem.js";
import { type Detected, findVirtualenvs, type ProjectNeed } from "../ecosystems/index.js";
import { CHECK_KINDS, type Check } from "./checks.js";

/** A check before the sandbox has shown which of its detected commands work. */
export interface DraftCheck extends Check {
  needs: ProjectNeed[];
  /** In place of `needs`, if those cannot run. */
  fallback: ProjectNeed[];
  /** It cannot be left out: it is the tests, or the operator has asked for it. */
  mandatory: boolean;
  /** The story declares its command, so it may be meant to fail on the base. */
  byStory: boolean;
}

export interface DraftGate {
  tools: Requirement[];
  setup: { declared: boolean; commands: SetupStep[] };
  checks: DraftCheck[];
  /** A change to this repo cannot be approved unless something builds or tests it. */
  needsTests: boolean;
  notices: string[];
}

/** The checks that the profile and the declared states turn on, each with its declared command or its detected needs. */
export function draftGate(resolved: Resolved, detected: Detected): DraftGate {
  const { settings } = resolved;
  const declaredSetup =
    settings.setupCommand === null
      ? undefined
      : settings.setupCommand === "off"
        ? []
        : [{ dir: "", line: settings.setupCommand, bin: [] }];
  const setup = { declared: declaredSetup !== undefined, commands: declaredSetup ?? detected.setup };
  const checks: DraftCheck[] = [];
  const notices = declaredCommand("test", resolved).line ? [] : [...detected.notices];
  for (const name of CHECK_NAMES) {
    const { line, byStory } = declaredCommand(name, resolved);
    const state = getCheckState(name, settings);
    if (line && !state)
      notices.push(
        `The ${settings.profile} profile does not run ${name}. Give it a state in develop_check_states to run it.`,
      );
    if (!state || state === "off") continue;
    const required = state === "required";
    const isNamed = settings.checkStates[name] === "required";
    const mandatory = required && (Boolean(line) || isNamed || !CAN_BE_LEFT_OUT.includes(name));
    const { stage } = CHECK_KINDS[name];
    const common = { name, required, stage, mandatory, byStory, commands: [], needs: [], fallback: [] };
    const offered = (needs: ProjectNeed[] = []) => (name in settings.checkStates ? needs : withoutUnchosenTools(needs));
    const needs = offered(detected.needs[name]);
    if (BUILT_IN_CHECKS.some((each) => each === name)) checks.push({ ...common, source: "built-in" });
    else if (line)
      checks.push({
        ...common,
        source: "declared",
        commands: [{ dir: "", line, bin: findVirtualenvs(setup.commands) }],
      });
    else if (needs.length === 0 && isNamed) throw absentCheck([`${name} has no command`], name);
    else if (!(name in IN_EVERY_PROFILE))
      checks.push({ ...common, source: "detected", needs, fallback: offered(detected.fallbacks[name]) });
  }
  const regenerates = checks.some(({ name }) => name === "regenerate");
  if (settings.generatedPaths.length > 0 && !regenerates)
    notices.push(
      "develop_generated_paths is ignored without develop_regenerate_command: those files are reviewed like any others.",
    );
  const chosen = TOOLCHAIN_NAMES.flatMap((tool) =>
    pinnedVersion(tool, settings.toolchains[tool], "develop_toolchains").map(
      (each): Requirement => ({ ...each, kind: "pin" }),
    ),
  );
  return {
    tools: combineRequirements([...chosen, ...detected.tools]),
    setup,
    checks,
    needsTests: detected.hasCode && getCheckState("test", settings) === "required",
    notices,
  };
}

function withoutUnchosenTools(needs: readonly ProjectNeed[]): ProjectNeed[] {
  return needs
    .map((need) => ({ ...need, ways: need.ways.filter(({ ifNamed }) => !ifNamed) }))
    .filter(({ ways }) => ways.length > 0);
}

/** A project need not have these. */
const CAN_BE_LEFT_OUT: readonly CheckName[] = ["format", "lint", "typecheck"];
const BUILD_OR_TEST: readonly CheckName[] = ["test", "typecheck", "coverage", "repo-parity"];

/** Code that nothing has compiled or run must not be approved. */
export function requireTests({ needsTests }: DraftGate, checks: readonly Check[]): void {
  if (!needsTests || checks.some(({ name, required }) => required && BUILD_OR_TEST.includes(name))) return;
  throw new InputError(
    "No way to build or test this repo was found, so a change that does not even compile could be approved. " +
      "Set develop_test_command in .story-develop.yml, or pass --test-command, with the command that tests or builds it. " +
      "To go without, set develop_test_gate to false or pass --no-test-gate.",
  );
}

export function requireJudge({ panel, checks }: { panel: readonly unknown[]; checks: readonly Check[] }): void {
  if (panel.length > 0 || checks.some(({ required, source }) => required && source !== "built-in")) return;
  throw new InputError(
    "Nothing would judge this change: there is no reviewer and no required check. Set develop_test_command, or use the standard profile.",
  );
}

export function absentCheck(which: string[], example: CheckName): InputError {
  return new InputError(
    `A required check is expected but absent, and would block every round: ${which.join("; ")}. ` +
      `Install the tool, declare a command (develop_check_commands, or --check-command ${example}=COMMAND), or turn the check off (develop_check_states, or --check-state ${example}=off).`,
  );
}

const OWN_SETTING: Partial<Record<CheckName, "testCommand" | "parityCommand" | "regenerateCommand">> = {
  test: "testCommand",
  "repo-parity": "parityCommand",
  regenerate: "regenerateCommand",
};

/** Some checks can be declared in two ways. The stronger layer wins, and within a layer the check's own key. */
function declaredCommand(
  name: CheckName,
  { settings, origins }: Resolved,
): { line: string | undefined; byStory: boolean } {
  const listed = (settings.checkCommands as Partial<Record<CheckName, string>>)[name];
  const key = OWN_SETTING[name];
  const [own, other] = [key && origins[key], origins[`checkCommands.${name}`]];
  if (!key || !own || (other && LAYER_KINDS.indexOf(other.kind) < LAYER_KINDS.indexOf(own.kind)))
    return { line: listed, byStory: other?.kind === "task" };
  return { line: settings[key] ?? undefined, byStory: own.kind === "task" };
}

const IN_EVERY_PROFILE: Settings["checkStates"] = {
  regenerate: "required",
  "repo-parity": "required",
  integrity: "required",
  secrets: "required",
  proof: "informational",
};

function getCheckState(name: CheckName, settings: Settings): Settings["checkStates"][CheckName] {
  const fixed = settings.checkStates[name] ?? (name === "test" && !settings.testGate ? "off" : IN_EVERY_PROFILE[name]);
  if (fixed) return fixed;
  const profile = PROFILES[settings.profile];
  if (profile.required.includes(name)) return "required";
  return profile.informational.includes(name) ? "informational" : undefined;
}
