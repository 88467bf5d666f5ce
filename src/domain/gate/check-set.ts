import { InputError } from "../errors.js";
import { PROFILES } from "../profiles.js";
import type { Resolved } from "../settings/resolve.js";
import { LAYER_KINDS, type Settings } from "../settings/table.js";
import { BUILT_IN_CHECKS, CHECK_KINDS, CHECK_NAMES, type Check, type CheckName, type Command } from "./checks.js";
import { type Detected, virtualenvOf } from "./ecosystems/index.js";

/** A check before the sandbox has been asked which of its detected commands can run. */
export interface DraftCheck extends Check {
  needs: NonNullable<Detected["needs"][CheckName]>;
}

export interface DraftGate {
  setup: { declared: boolean; commands: Command[] };
  checks: DraftCheck[];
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
  const notices: string[] = [];
  for (const name of CHECK_NAMES) {
    const line = declaredCommand(name, resolved);
    const state = stateOf(name, settings);
    if (line && !state)
      notices.push(
        `The ${settings.profile} profile does not run ${name}. Give it a state in develop_check_states to run it.`,
      );
    if (!state || state === "off") continue;
    const common = { name, required: state === "required", stage: CHECK_KINDS[name].stage, commands: [], needs: [] };
    const needs = detected.needs[name] ?? [];
    if (BUILT_IN_CHECKS.some((each) => each === name)) checks.push({ ...common, source: "built-in" });
    else if (line)
      checks.push({ ...common, source: "declared", commands: [{ dir: "", line, bin: virtualenvOf(setup.commands) }] });
    else if (needs.length > 0) checks.push({ ...common, source: "detected", needs });
    else if (settings.checkStates[name] === "required") throw absent([`${name} has no command`], name);
  }
  const regenerates = checks.some(({ name }) => name === "regenerate");
  if (settings.generatedPaths.length > 0 && !regenerates)
    notices.push(
      "develop_generated_paths is ignored without develop_regenerate_command: those files are reviewed like any others.",
    );
  return { setup, checks, notices };
}

/**
 * Picks each need's first usable way. A required check that is expected and cannot run would block every round, so it
 * is refused now, before anything is paid for.
 */
export function settleChecks(
  drafts: readonly DraftCheck[],
  usable: (need: DraftCheck["needs"][number], way: number) => boolean,
): { checks: Check[]; notices: string[] } {
  const notices: string[] = [];
  const blocked = new Map<CheckName, string>();
  const settled = drafts.flatMap(({ needs, ...check }): Check[] => {
    const commands = [...check.commands];
    for (const need of needs) {
      const found = need.ways.find((_, index) => usable(need, index));
      const why =
        need.ways.length > 0
          ? `needs ${need.ways.map(({ line }) => `"${line}"`).join(" or ")}, which the sandbox cannot run`
          : "has no script or tool for it";
      if (found) commands.push({ dir: need.dir, bin: need.bin, line: found.line });
      else if (check.required && !need.optional) blocked.set(check.name, `${check.name} (${need.project} ${why})`);
      else notices.push(`${check.name} is skipped for ${need.project}, which ${why}.`);
    }
    return commands.length > 0 || check.source === "built-in" ? [{ ...check, commands }] : [];
  });
  const [first] = blocked.keys();
  if (first) throw absent([...blocked.values()], first);
  const hasTests = settled.some(({ name }) => name === "test");
  if (!hasTests && settled.some(({ name, required }) => name === "proof" && required))
    throw absent(["proof needs the test check"], "test");
  return { checks: settled.filter(({ name }) => name !== "proof" || hasTests), notices };
}

export function requireJudge({ panel, checks }: { panel: readonly unknown[]; checks: readonly Check[] }): void {
  if (panel.length > 0 || checks.some(({ required, source }) => required && source !== "built-in")) return;
  throw new InputError(
    "Nothing would judge this change: there is no reviewer and no required check. Set develop_test_command, or use the standard profile.",
  );
}

function absent(which: string[], example: CheckName): InputError {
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
function declaredCommand(name: CheckName, { settings, origins }: Resolved): string | undefined {
  const listed = (settings.checkCommands as Partial<Record<CheckName, string>>)[name];
  const key = OWN_SETTING[name];
  const [own, other] = [key && origins[key], origins[`checkCommands.${name}`]];
  if (!key || !own || (other && LAYER_KINDS.indexOf(other.kind) < LAYER_KINDS.indexOf(own.kind))) return listed;
  return settings[key] ?? undefined;
}

const IN_EVERY_PROFILE: Settings["checkStates"] = {
  regenerate: "required",
  "repo-parity": "required",
  integrity: "required",
  secrets: "required",
  proof: "informational",
};

function stateOf(name: CheckName, settings: Settings): Settings["checkStates"][CheckName] {
  const fixed = settings.checkStates[name] ?? (name === "test" && !settings.testGate ? "off" : IN_EVERY_PROFILE[name]);
  if (fixed) return fixed;
  const profile = PROFILES[settings.profile];
  if (profile.required.includes(name)) return "required";
  return profile.informational.includes(name) ? "informational" : undefined;
}
