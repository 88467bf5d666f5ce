import { type Detected, detect } from "../checks/ecosystems/index.js";
import { type DraftGate, draftGate, requireJudge, requireTests } from "../checks/rules/check-set.js";
import { describeCommand, type SkippedCheck } from "../checks/rules/checks.js";
import { settleChecks, UNTRIED } from "../checks/rules/settle-checks.js";
import { readHostConfig } from "../config/host-file.js";
import type { Layer } from "../config/rules/layer.js";
import { type Resolved, resolveSettings } from "../config/rules/resolve.js";
import { type LayerKind, SETTING_ROWS } from "../config/rules/table.js";
import { resolveTeam, type Team } from "../config/rules/team.js";
import { findBase, reachRemote } from "../forges/remote.js";
import { BranchNames } from "../git/branch-names.js";
import { Checkout } from "../git/checkout.js";
import { CommitFiles } from "../git/commit-files.js";
import type { Environment } from "../lib/environment.js";
import { isMapping } from "../lib/mapping.js";
import { readProjectLayer, usesLfs } from "../run/base-commit.js";
import { describeRequirement } from "../toolchains/rules/requirement.js";
import { findRepoRoot, type ReadStory, type SourceOptions, type StorySource } from "../trackers/source.js";
import { Problems } from "./problems.js";
import { buildFlagsLayer, type SettingsOptions } from "./request.js";
import { identifySource, readSource } from "./source.js";

export interface ExplainOptions extends SettingsOptions, SourceOptions {
  /** A story, or a word that names one. */
  story?: string | StorySource | undefined;
}

export interface Explanation extends Partial<Team> {
  base: { branch: string; sha: string };
  /** By the setting's usual key. A mapping has an entry for each of its own keys. */
  settings: Record<string, { value: unknown; layer: LayerKind | "default"; source: string | null }>;
  /** Each with the version that is asked for, and where. */
  tools: string[];
  setup: string[];
  /** A detected command with alternatives lists them in the order that they are tried in the sandbox. */
  checks: { name: string; state: string; source: string; commands: string[] }[];
  /** The checks of the profile that would not run. */
  skipped_checks: SkippedCheck[];
  notices: string[];
  /** Why a run with these settings would be refused. */
  problems: string[];
}

/** What a run would begin with, as far as that can be told without a sandbox. */
export interface Survey {
  read: ReadStory | undefined;
  checkout: Checkout;
  branches: BranchNames;
  files: CommitFiles;
  resolved: Resolved;
  detected: Detected;
  gate: DraftGate;
  explanation: Explanation;
}

/** The settings that a run would have, and where each comes from. It fetches the base, and starts nothing. */
export async function survey({ story, ...options }: ExplainOptions, env: Environment): Promise<Survey> {
  const source = typeof story === "string" ? await identifySource(story, options, env) : story;
  const read = source && (await readSource(source, options, env));
  const checkout = new Checkout(read?.repo ?? (await findRepoRoot(options.repo, env)), env);
  const layers = [
    ...(read?.layers ?? []),
    buildFlagsLayer(options.settings),
    await readHostConfig(options.config, env),
  ];
  const base = await findBase(
    checkout,
    await reachRemote(checkout, env, { openPr: false }),
    resolveSettings(layers).settings.baseBranch,
  );
  const files = await CommitFiles.of(checkout.git, base.sha);
  const resolved = resolveSettings([...layers, await readProjectLayer(files, checkout)]);
  const detected = await detect(files);
  const gate = draftGate(resolved, detected);

  const problems = new Problems();
  const team = await problems.during(() => resolveTeam(resolved.settings, resolved.origins));
  const likely = await problems.during(() => settleChecks(gate.checks, UNTRIED));
  if (likely) await problems.during(() => requireTests(gate, likely.checks));
  if (likely && team) await problems.during(() => requireJudge({ ...team, checks: likely.checks }));
  await problems.during(() => usesLfs(files, checkout, env));
  const checks = gate.checks
    .filter(({ source, needs }) => source !== "detected" || needs.length > 0)
    .map(({ name, required, source, commands, needs }) => ({
      name,
      state: required ? "required" : "informational",
      source,
      commands: [
        ...commands.map(describeCommand),
        ...needs.map(({ dir, ways }) => ways.map(({ line }) => describeCommand({ dir, line })).join(", else ")),
      ],
    }));
  const explanation = {
    base: { branch: base.branch, sha: base.sha },
    settings: explainSettings(resolved),
    ...team,
    tools: gate.tools.map((tool) => (tool.wanted ? `${describeRequirement(tool)} (${tool.source})` : tool.tool)),
    setup: gate.setup.commands.map(describeCommand),
    checks,
    skipped_checks: likely?.skipped ?? [],
    notices: [...resolved.notices, ...gate.notices],
    problems: problems.all,
  };
  return {
    read,
    checkout,
    branches: new BranchNames(checkout, base.branches),
    files,
    resolved,
    detected,
    gate,
    explanation,
  };
}

function explainSettings({ settings, origins }: Resolved): Explanation["settings"] {
  const entry = (value: unknown, layer: Layer | undefined) => ({
    value,
    layer: layer?.kind ?? "default",
    source: layer?.source ?? null,
  });
  return Object.fromEntries(
    SETTING_ROWS.flatMap(([name, row]) => {
      const key = row.project ?? row.task ?? row.host ?? row.flags?.replace("--no-", "--open-");
      const value: unknown = settings[name];
      const inner = row.shape === "map" && isMapping(value) ? Object.entries(value) : [];
      if (inner.length === 0) return [[key, entry(value, origins[name])]];
      return inner.map(([child, each]) => [`${key}.${child}`, entry(each, origins[`${name}.${child}`])]);
    }),
  );
}
