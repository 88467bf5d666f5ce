import { z } from "zod";
import { CODER, EFFORTS, SEVERITIES, TOOLS } from "../agents.js";
import { CHECK_NAMES, CHECK_STATES } from "../checks.js";
import { PROFILE_NAMES } from "../profiles.js";
import { choice, count, listOf, mapOf, matching, positive, text, yesNo } from "./values.js";

/** From strongest to weakest: the first layer that has a value wins. */
export const LAYER_KINDS = ["task", "project", "flags", "host"] as const;
export type LayerKind = (typeof LAYER_KINDS)[number];

/** One setting, and its key in each layer that may hold it. A dot in a key steps into a mapping. */
export interface Setting<T> extends Partial<Record<LayerKind, string>> {
  schema: z.ZodType<T>;
  default: T;
  help: string;
  /** The flag's placeholder. A flag without one is a switch. */
  argument?: string;
  /** A `map` merges its layers key by key. The flag of a `map` or a `list` may be repeated. */
  shape?: "map" | "list";
}

type Row<T> = Omit<Setting<T>, "schema" | "default">;

function setting<T>(schema: z.ZodType<T>, fallback: NoInfer<T>, row: Row<T>): Setting<T> {
  return { schema, default: fallback, ...row };
}

function optional<T>(schema: z.ZodType<T>, row: Row<T>): Setting<T | null> {
  return setting<T | null>(schema.nullable(), null, row);
}

/** The usual placement: `develop_<name>` on the task and the project, `<name>` in the host's `[story_develop]`. */
function everywhere(name: string): Partial<Record<LayerKind, string>> {
  return { ...perRepo(name), host: `story_develop.${name}` };
}

function perRepo(name: string): Partial<Record<LayerKind, string>> {
  return { task: `develop_${name}`, project: `develop_${name}` };
}

const tool = choice(TOOLS);
const effort = choice(EFFORTS);
const model = matching(/^[^\s-]\S*$/, "a model name without spaces");
const seconds = positive(7 * 24 * 3600);
const reviewerName = matching(
  new RegExp(`^(?!(?:${CODER}|gate)$)[a-z0-9][a-z0-9-]{0,39}$`),
  'up to 40 lowercase letters, digits and hyphens, other than "coder" and "gate"',
);

const poolEntry = z.strictObject(
  {
    name: reviewerName,
    tool: tool.optional(),
    model: model.optional(),
    effort: effort.optional(),
    block_threshold: choice(SEVERITIES).optional(),
    system_prompt: text.optional(),
    fallback_chain: listOf(tool).optional(),
  },
  { error: "a mapping of name, tool, model, effort, block_threshold, system_prompt and fallback_chain" },
);

// YAML 1.1 writers turn `off` into `false`.
const checkState = z.preprocess((value) => (value === false ? "off" : value), choice(CHECK_STATES));

const branchPrefix = matching(
  /^(?![-./])(?!.*(?:\.\.|\/\/|\/\.|\.lock\/))[\w./-]{1,60}$/,
  'the start of a git branch name, such as "story/"',
);

const commitMessage = matching(
  /^(?:[^{]|\{(?:round|title|run_id|task_id)\})+$/,
  "text whose only placeholders are {round}, {title}, {run_id} and {task_id}",
);

export const SETTINGS = {
  models: setting(
    mapOf(TOOLS, model),
    {},
    {
      flags: "--model",
      argument: "TOOL=MODEL",
      shape: "map",
      host: "story_develop.default_models",
      help: "the model of every role on that tool",
    },
  ),
  onlyTool: optional(tool, {
    flags: "--only-tool",
    argument: "TOOL",
    host: "story_develop.only_tool",
    help: "put every role on one tool",
  }),
  coderTool: optional(tool, {
    project: "develop_coder.tool",
    flags: "--coder",
    argument: "TOOL",
    help: "the coder's tool; claude unless set",
  }),
  coderModel: optional(model, {
    task: "develop_model",
    project: "develop_coder.model",
    flags: "--coder-model",
    argument: "MODEL",
    help: "the coder's model",
  }),
  coderEffort: optional(effort, {
    task: "develop_effort",
    project: "develop_coder.effort",
    flags: "--coder-effort",
    argument: "LEVEL",
    help: "the coder's effort",
  }),

  profile: setting(choice(PROFILE_NAMES), "standard", {
    ...perRepo("review_profile"),
    flags: "--review-profile",
    argument: "NAME",
    host: "story_develop.default_review_profile",
    help: "the panel and the check-set",
  }),
  reviewers: optional(listOf(reviewerName), {
    task: "reviewers",
    project: "develop_default_reviewers",
    flags: "--reviewer",
    argument: "NAME",
    shape: "list",
    help: "the panel, in place of the profile's",
  }),
  reviewerPool: setting(z.array(poolEntry, { error: "a list" }), [], {
    project: "develop_reviewers",
    help: "the project's own reviewers, and changes to the personas",
  }),
  reviewerModel: optional(model, {
    flags: "--reviewer-model",
    argument: "MODEL",
    help: "the model of reviewers that name none",
  }),
  reviewerEffort: optional(effort, {
    flags: "--reviewer-effort",
    argument: "LEVEL",
    help: "the effort of reviewers that name none",
  }),
  blockThreshold: setting(choice(SEVERITIES), "major", {
    flags: "--block-threshold",
    argument: "SEVERITY",
    help: "the threshold of reviewers that have none",
  }),

  testCommand: optional(text, {
    ...perRepo("test_command"),
    flags: "--test-command",
    argument: "COMMAND",
    help: "the test check's command",
  }),
  parityCommand: optional(text, {
    ...perRepo("parity_command"),
    flags: "--parity-command",
    argument: "COMMAND",
    help: "the repo's aggregate check, run on a would-be approval",
  }),
  checkCommands: setting(
    mapOf(CHECK_NAMES, text),
    {},
    {
      ...perRepo("check_commands"),
      flags: "--check-command",
      argument: "NAME=COMMAND",
      shape: "map",
      help: "a check's command",
    },
  ),
  checkStates: setting(
    mapOf(CHECK_NAMES, checkState),
    {},
    {
      ...perRepo("check_states"),
      flags: "--check-state",
      argument: "NAME=STATE",
      shape: "map",
      help: "required, informational or off",
    },
  ),
  testGate: setting(yesNo, true, {
    ...perRepo("test_gate"),
    flags: "--no-test-gate",
    help: "false, or the flag, turns the test check off",
  }),

  sandbox: optional(choice(["docker", "bwrap"]), {
    flags: "--sandbox",
    argument: "KIND",
    host: "story_develop.sandbox",
    help: "docker or bwrap; by default Docker when an engine answers",
  }),
  image: optional(text, {
    ...everywhere("image"),
    flags: "--image",
    argument: "IMAGE",
    help: "the Docker image; setting one requires Docker",
  }),
  networkAllow: setting(listOf(matching(/^[\w.[\]:-]+$/, "a host name, with or without a port")), [], {
    host: "story_develop.network_allow",
    help: "loopback or private hosts that sandboxes may reach",
  }),

  maxRounds: setting(count(1, 500), 5, {
    ...everywhere("max_rounds"),
    flags: "--max-rounds",
    argument: "N",
    help: "rounds before the run stops",
  }),
  maxCostUsd: optional(positive(1_000_000), {
    ...everywhere("max_cost_usd"),
    flags: "--max-cost-usd",
    argument: "USD",
    help: "spend at which no further round starts",
  }),
  coderTimeout: setting(seconds, 3600, {
    ...everywhere("coder_timeout"),
    flags: "--coder-timeout",
    argument: "SECONDS",
    help: "the longest coder turn",
  }),
  reviewerTimeout: setting(seconds, 3600, {
    ...everywhere("reviewer_timeout"),
    flags: "--reviewer-timeout",
    argument: "SECONDS",
    help: "the longest reviewer turn",
  }),
  checkTimeout: setting(seconds, 900, {
    ...everywhere("test_timeout"),
    flags: "--test-timeout",
    argument: "SECONDS",
    help: "the longest check",
  }),
  retryDelayScale: setting(positive(100), 1, {
    host: "story_develop.retry_delay_scale",
    help: "multiplies the waits before a failed turn is retried",
  }),

  baseBranch: optional(matching(/^[^\s:*^~?[\\-][^\s:*^~?[\\]*$/, "a branch name"), {
    task: "develop_base_branch",
    flags: "--branch",
    argument: "NAME",
    help: "the base branch, in place of the default one",
  }),
  branchPrefix: optional(branchPrefix, {
    ...everywhere("branch_prefix"),
    flags: "--branch-prefix",
    argument: "PREFIX",
    help: "put before the branch's name",
  }),
  commitMessage: setting(commitMessage, "story-develop r{round}: {title}", {
    ...everywhere("commit_message"),
    flags: "--commit-message",
    argument: "TEMPLATE",
    help: "may use {round}, {title}, {run_id} and {task_id}",
  }),
  openPr: setting(yesNo, true, { flags: "--no-pr", help: "leave a local branch and the PR's text; push nothing" }),
  prDraft: setting(yesNo, false, { ...everywhere("pr_draft"), flags: "--draft", help: "open the PR as a draft" }),
  prLabels: setting(listOf(text), [], {
    ...everywhere("pr_labels"),
    flags: "--label",
    argument: "NAME",
    shape: "list",
    help: "a label for the PR",
  }),
  operatorLogin: optional(matching(/^@?\w[\w.-]*$/, "a forge login"), {
    flags: "--notify-github-login",
    argument: "LOGIN",
    host: "story_develop.operator_github_login",
    help: "asked to review the PR, or assigned if they are its author",
  }),
};

export type SettingName = keyof typeof SETTINGS;
export type Settings = { [Name in SettingName]: (typeof SETTINGS)[Name]["default"] };

export const SETTING_ROWS = Object.entries(SETTINGS) as [SettingName, Setting<unknown>][];

/** Reads settings stored with a run. One that did not exist yet takes its default. */
export const settingsSchema = z.object(
  Object.fromEntries(SETTING_ROWS.map(([name, row]) => [name, row.schema.default(row.default)])),
) as unknown as z.ZodType<Settings>;
