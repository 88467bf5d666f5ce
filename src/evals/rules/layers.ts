import { CHECK_NAMES } from "../../config/rules/check-names.js";
import type { Layer } from "../../config/rules/layer.js";
import { resolveSettings } from "../../config/rules/resolve.js";
import { type Agent, DEFAULT_MODEL } from "../../engines/rules/agents.js";
import { type Case, GATE_KEYS, LANGUAGE_ENV } from "./case.js";
import { JUDGE } from "./matching.js";
import type { EvalRequest } from "./plan.js";

const ALL_OFF = Object.fromEntries(CHECK_NAMES.map((name) => [name, "off"]));

/**
 * Returns the settings layers for a case's runs. The case's own settings rank as a story's do, above its repository's.
 * A flag that names the reviewers replaces the case's reviewers.
 */
export function buildCaseLayers({ layers, reviewers, profile }: EvalRequest, spec: Case): Layer[] {
  const { id, base_dir, language, test_command } = spec.case;
  const own = spec.kind === "triage" ? { personas: [], profile: undefined } : spec.case;
  const personas = reviewers ?? (profile || own.personas.length === 0 ? undefined : own.personas);
  const defaults = base_dir
    ? {
        develop_setup_command: "off",
        develop_check_states: { ...ALL_OFF, test: test_command ? "required" : "off", integrity: "required" },
      }
    : {};
  const gate =
    spec.kind === "resolve"
      ? {
          ...Object.fromEntries(GATE_KEYS.map((key) => [`develop_${key}`, spec.case[key]])),
          develop_test_command: test_command,
        }
      : // Review and triage evals measure only the agents, so nothing runs but a reviewer's own reproductions.
        { develop_check_states: { ...ALL_OFF, reproductions: "required" } };
  const values = {
    ...gate,
    reviewers: personas,
    develop_review_profile: profile ?? own.profile,
    develop_env: language && LANGUAGE_ENV[language],
  };
  return [values, defaults]
    .map((each): Layer => ({ kind: "task", source: `the case ${id}`, values: each }))
    .concat(layers);
}

export function resolveJudgeAgent({ judge, layers }: Pick<EvalRequest, "judge" | "layers">): Agent | null {
  if (!judge) return null;
  const model = judge.model ?? resolveSettings(layers).settings.models[judge.tool] ?? DEFAULT_MODEL;
  return { role: JUDGE, tool: judge.tool, model, effort: null };
}
