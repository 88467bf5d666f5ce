import { z } from "zod";
import { SEVERITIES, TOOLS } from "../../engines/rules/agents.js";
import { TOOLCHAIN_NAMES } from "../../toolchains/rules/tools.js";
import { CHECK_NAMES, COMMAND_CHECKS } from "./check-names.js";
import { PROFILE_NAMES } from "./profiles.js";
import {
  allowlist,
  branchName,
  branchPrefix,
  ceiling,
  checkState,
  commitMessage,
  effort,
  generatedPath,
  model,
  poolEntry,
  prices,
  registryTokens,
  reviewerName,
  seconds,
  services,
  tool,
  toolVersion,
  VARIABLE_NAMES,
  variableName,
} from "./shapes.js";
import { atMost, choice, count, listOf, mapOf, matching, positive, text, yesNo } from "./values.js";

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
  /** A `map` merges its layers key by key, and a `union` is all their lists together. The flag of any shape may be repeated. */
  shape?: "map" | "list" | "union";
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

/** For what contains an agent. A story's text may be a stranger's. */
function notPerStory(name: string): Partial<Record<LayerKind, string>> {
  return { project: `develop_${name}`, host: `story_develop.${name}` };
}

function perRepo(name: string): Partial<Record<LayerKind, string>> {
  return { task: `develop_${name}`, project: `develop_${name}` };
}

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
    flags: "--develop-config",
    argument: "FILE",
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
  fallbackChain: setting(listOf(tool), [], {
    ...everywhere("fallback_chain"),
    flags: "--reviewer-fallback",
    argument: "TOOL",
    shape: "list",
    help: "a tool that takes a reviewer's turn at a usage limit",
  }),
  blockThreshold: setting(choice(SEVERITIES), "major", {
    flags: "--block-threshold",
    argument: "SEVERITY",
    help: "the threshold of reviewers that have none",
  }),

  reviewScope: optional(
    text.refine((scope) => scope.length <= 4000, { error: "at most 4000 characters" }),
    { ...perRepo("review_scope"), help: "who and what is in scope; a defect outside it is minor at most" },
  ),
  reviewOnRed: setting(yesNo, true, {
    ...everywhere("review_on_red"),
    help: "false skips the panel while a required check is red",
  }),
  churnRounds: setting(count(0, 100), 3, {
    ...everywhere("review_churn_rounds"),
    help: "re-reviews in a row that block only on new findings before the run stops; 0 is never",
  }),
  unknownProfile: setting(choice(["halt", "strongest"]), "halt", {
    host: "story_develop.unknown_profile",
    help: "what a profile that does not exist means",
  }),

  toolchains: setting(
    mapOf(TOOLCHAIN_NAMES, toolVersion),
    {},
    {
      ...perRepo("toolchains"),
      flags: "--toolchain",
      argument: "TOOL=VERSION",
      shape: "map",
      help: "a tool's version, in place of the one that the repo declares; any takes what the sandbox has",
    },
  ),
  copyFiles: setting(listOf(generatedPath), [], {
    project: "develop_copy_files",
    flags: "--copy-file",
    argument: "PATH",
    shape: "list",
    help: "an ignored file or folder of the checkout that the tests need, such as .env",
  }),
  setupCommand: optional(
    z.preprocess((value) => (value === false ? "off" : value), text),
    {
      ...perRepo("setup_command"),
      flags: "--setup-command",
      argument: "COMMAND",
      help: "installs the dependencies, in place of the detected command; or off",
    },
  ),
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
    mapOf(COMMAND_CHECKS, text),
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
      ...everywhere("check_states"),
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
  redBase: setting(choice(["ask", "fix"]), "ask", {
    ...everywhere("red_base"),
    flags: "--red-base",
    argument: "MODE",
    help: "ask, or fix: the story is to mend what fails on the base, so no failing test is excused",
  }),

  checkRetries: setting(count(0, 10), 0, {
    ...everywhere("check_retries"),
    help: "reruns of a check that did not pass; newly failing tests get one in any case",
  }),
  generatedPaths: setting(listOf(generatedPath), [], {
    ...perRepo("generated_paths"),
    flags: "--generated-path",
    argument: "PATH",
    shape: "list",
    help: "a file or folder that is regenerated, and kept out of review",
  }),
  regenerateCommand: optional(text, {
    ...perRepo("regenerate_command"),
    flags: "--regenerate-command",
    argument: "COMMAND",
    help: "writes the generated paths",
  }),
  artifactsPath: optional(generatedPath, {
    ...perRepo("artifacts_path"),
    flags: "--artifacts-path",
    argument: "PATH",
    help: "a folder in which checks leave screenshots and the like, for the reviewers to look at",
  }),
  env: setting(
    z.record(
      variableName,
      z.preprocess((value) => (typeof value === "object" ? value : String(value)), z.string({ error: "text" })),
      { error: `a mapping of ${VARIABLE_NAMES} to text` },
    ),
    {},
    { ...perRepo("env"), shape: "map", help: "variables for the setup, the checks and the agents" },
  ),
  passEnv: setting(listOf(variableName), [], {
    host: "story_develop.pass_env",
    help: "variables passed on to them from the command's environment",
  }),
  services: setting(services, [], {
    ...perRepo("services"),
    help: "servers started afresh for each check and coder turn",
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
  network: setting(choice(["allowlist", "open"]), "allowlist", {
    ...everywhere("network"),
    flags: "--network",
    argument: "MODE",
    help: "allowlist, or open for every public host",
  }),
  networkAllow: setting(allowlist, [], {
    ...notPerStory("network_allow"),
    flags: "--allow-host",
    argument: "HOST",
    shape: "union",
    help: "a host that sandboxes may reach: host, host:port or *.domain",
  }),
  registryTokens: setting(
    registryTokens,
    {},
    {
      host: "story_develop.registry_tokens",
      shape: "map",
      help: "a registry's address, and the variable that holds its token",
    },
  ),
  checkpointRemote: optional(matching(/^[^-\s]\S*$/, "a git remote's name, address or absolute path"), {
    host: "story_develop.checkpoint_remote",
    help: "the git remote to which each round's commit and record are pushed",
  }),
  memoryLimitMb: setting(count(64, 4_194_304), 8192, {
    ...everywhere("memory_limit_mb"),
    help: "the most memory that one sandbox may use",
  }),
  processLimit: setting(count(64, 4_000_000), 4096, {
    ...everywhere("process_limit"),
    help: "the most processes and threads in one sandbox",
  }),
  diskLimitMb: setting(count(16, 100_000_000), 20_480, {
    ...everywhere("disk_limit_mb"),
    help: "the most that one sandbox may write to disk",
  }),
  secretFixtures: setting(listOf(generatedPath), [], {
    project: "develop_secret_fixtures",
    help: "files and folders that may hold made-up credentials",
  }),

  maxRounds: setting(count(1, 500), 5, {
    ...everywhere("max_rounds"),
    flags: "--max-rounds",
    argument: "N",
    help: "rounds before the run stops",
  }),
  maxCostUsd: setting(ceiling, 100, {
    ...everywhere("max_cost_usd"),
    flags: "--max-cost-usd",
    argument: "USD",
    help: "the ceiling on all agents' spend together, or none; 100 unless set",
  }),
  maxDailyCostUsd: setting(ceiling, 500, {
    host: "story_develop.max_daily_cost_usd",
    help: "the ceiling on all that this host spends in any 24 hours, or none",
  }),
  prices: setting(
    prices,
    {},
    {
      host: "story_develop.prices",
      shape: "map",
      help: "dollars for a million tokens of a model, in place of the price table's",
    },
  ),
  setupTimeout: setting(seconds, 1800, { ...everywhere("setup_timeout"), help: "the longest setup command" }),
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
  silenceTimeout: setting(seconds, 600, {
    ...everywhere("silence_timeout"),
    flags: "--silence-timeout",
    argument: "SECONDS",
    help: "the longest that an agent may print nothing, hear nothing from its model and run no command",
  }),
  maxPauseMinutes: setting(atMost(20_160), 120, {
    ...everywhere("max_pause_minutes"),
    flags: "--max-pause-minutes",
    argument: "MINUTES",
    help: "the pause budget: how long usage limits are waited out before the run is interrupted",
  }),
  pausePollMinutes: setting(positive(1440), 5, {
    ...everywhere("pause_poll_minutes"),
    flags: "--pause-poll-minutes",
    argument: "MINUTES",
    help: "between tries at a usage limit that names no reset time",
  }),
  deliveryWaitHours: setting(atMost(24 * 7), 24, {
    host: "story_develop.delivery_wait_hours",
    help: "how long a delivery waits for a forge or a network that is down",
  }),
  retryDelayScale: setting(positive(100), 1, {
    host: "story_develop.retry_delay_scale",
    help: "multiplies the fixed waits: before a retry, after a reset, and before a re-dispatch with no reset time",
  }),

  briefReview: setting(yesNo, false, {
    ...perRepo("brief_review"),
    help: "a story with `prd` metadata is held until its brief has been reviewed",
  }),
  briefReviewAutoFacts: setting(yesNo, false, {
    ...perRepo("brief_review_auto_facts"),
    help: "a draft of nothing but facts is appended without being held",
  }),
  baseBranch: optional(branchName, {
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
  copilotReview: setting(yesNo, false, {
    ...perRepo("copilot_review"),
    flags: "--copilot-review",
    help: "on GitHub, ask Copilot to review the PR",
  }),

  watch: setting(yesNo, true, {
    flags: "--no-watch",
    host: "github_watcher.enabled",
    help: "false, or the flag, leaves a delivered PR unwatched",
  }),
  pollSeconds: setting(positive(86_400), 60, {
    host: "github_watcher.poll_interval_seconds",
    help: "between looks at a PR, and at a tracker",
  }),
  remediationBudget: setting(count(0, 100), 2, {
    host: "github_watcher.external_remediation_budget",
    help: "paid fixes that the watcher may start on a PR before it asks you; 0 is none",
  }),
  trustedBots: setting(listOf(text), [], {
    host: "github_watcher.trusted_bots",
    help: "logins whose comments count although they cannot write to the repo",
  }),
  answerComments: setting(yesNo, true, {
    ...perRepo("external_review_converge"),
    host: "github_watcher.external_reviews_enabled",
    help: "the watcher acts on comments",
  }),
  mergeGate: setting(yesNo, true, {
    ...perRepo("merge_gate"),
    host: "github_watcher.merge_gate_enabled",
    help: "the watcher runs merge-gate when the PR or its base moves",
  }),
  resolveConflicts: setting(yesNo, true, {
    ...perRepo("conflict_resolve"),
    host: "github_watcher.conflict_resolve_enabled",
    help: "the watcher has conflicts resolved",
  }),
  fixFailures: setting(yesNo, true, {
    ...everywhere("fix_failures"),
    help: "the watcher starts a fix for a red merge-gate or a failed CI status",
  }),
  updateBranch: setting(choice(["always", "when-required", "never"]), "always", {
    ...everywhere("update_branch"),
    help: "when the watcher pushes a merge of the base: always, when-required or never",
  }),
};

export type SettingName = keyof typeof SETTINGS;
export type Settings = { [Name in SettingName]: (typeof SETTINGS)[Name]["default"] };

export const SETTING_ROWS = Object.entries(SETTINGS) as [SettingName, Setting<unknown>][];

/** Reads settings stored with a run. One that did not exist yet takes its default. */
export const settingsSchema = z.object(
  Object.fromEntries(SETTING_ROWS.map(([name, row]) => [name, row.schema.default(row.default)])),
) as unknown as z.ZodType<Settings>;
