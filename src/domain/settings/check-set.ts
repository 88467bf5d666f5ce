import { CHECK_NAMES, type Check, type CheckName, STAGE_OF } from "../checks.js";
import { InputError } from "../errors.js";
import { PROFILES } from "../profiles.js";
import type { Resolved } from "./resolve.js";
import { LAYER_KINDS, type Settings } from "./table.js";

/** The checks that will run: those with a declared command that the profile, or a declared state, turns on. */
export function resolveCheckSet(resolved: Resolved): { checks: Check[]; notices: string[] } {
  const { settings } = resolved;
  const checks: Check[] = [];
  const notices: string[] = [];
  for (const name of CHECK_NAMES) {
    const command = commandOf(name, resolved);
    const state = stateOf(name, settings);
    if (command && state && state !== "off") {
      checks.push({ name, command, required: state === "required", stage: STAGE_OF[name] });
    } else if (command && !state) {
      notices.push(
        `The ${settings.profile} profile does not run ${name}. Give it a state in develop_check_states to run it.`,
      );
    } else if (!command && settings.checkStates[name] === "required") {
      throw new InputError(`The ${name} check is required but has no command. Give it one in develop_check_commands.`);
    }
  }
  return { checks, notices };
}

const OWN_SETTING = { test: "testCommand", "repo-parity": "parityCommand" } as const;

/** Two checks can be declared in two ways. The stronger layer wins, and within a layer the check's own key. */
function commandOf(name: CheckName, { settings, origins }: Resolved): string | undefined {
  const listed = settings.checkCommands[name];
  if (name !== "test" && name !== "repo-parity") return listed;
  const own = origins[OWN_SETTING[name]];
  const other = origins[`checkCommands.${name}`];
  const listedWins = other && (!own || LAYER_KINDS.indexOf(other.kind) < LAYER_KINDS.indexOf(own.kind));
  return listedWins ? listed : (settings[OWN_SETTING[name]] ?? undefined);
}

function stateOf(name: CheckName, settings: Settings): Settings["checkStates"][CheckName] {
  const declared = settings.checkStates[name];
  if (declared) return declared;
  if (name === "test" && !settings.testGate) return "off";
  const profile = PROFILES[settings.profile];
  if (name === "repo-parity" || profile.required.includes(name)) return "required";
  return profile.informational.includes(name) ? "informational" : undefined;
}
