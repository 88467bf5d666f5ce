import type { Explanation, RunPreview } from "../client/index.js";
import { clip, toOneLine } from "../lib/text.js";
import { describeCeilings, formatSeconds } from "../run/rules/progress.js";
import { describeSandbox } from "../sandbox/rules/choice.js";
import { table } from "./table.js";

export function describeSettings(explanation: Explanation): string[] {
  const show = (value: unknown) =>
    value === null ? "none" : clip(toOneLine(typeof value === "string" ? value : JSON.stringify(value)), 60);
  const rows = Object.entries(explanation.settings).map(([key, { value, layer, source }]) => [
    key,
    show(value),
    source ? `${layer}: ${source}` : layer,
  ]);
  return [...table(rows), ...describeAgentsAndChecks(explanation)];
}

export function describePreview(preview: RunPreview): string[] {
  const { title, criteria, base, repo, sandbox, network, pr_on, limits } = preview;
  const [coder, reviewer, check] = [limits.coder_timeout, limits.reviewer_timeout, limits.test_timeout].map(
    formatSeconds,
  );
  return [
    ...table([
      ["story", toOneLine(title)],
      ...criteria.map(({ id, text }) => ["", `${id} ${clip(toOneLine(text), 100)}`]),
      ["base", `${base.branch} at ${base.sha.slice(0, 8)}, of ${repo}`],
      ["ends with", pr_on ? `a pull request on ${pr_on}` : "a local branch"],
      ["sandbox", sandbox?.kind === "docker" ? describeSandbox(sandbox) : (sandbox?.kind ?? "none")],
      ["network", network],
      ["spend", describeCeilings({ maxCostUsd: limits.max_cost_usd, maxDailyCostUsd: limits.max_daily_cost_usd })],
      [
        "limits",
        `${limits.max_rounds} rounds; ${coder} for the coder, ${reviewer} for a reviewer, ${check} for a check`,
      ],
    ]),
    ...describeAgentsAndChecks(preview),
    "",
    "Nothing was spent, and no run was started.",
  ];
}

function describeAgentsAndChecks({
  coder,
  panel = [],
  tools,
  setup,
  checks,
  skipped_checks,
  notices,
}: Omit<Explanation, "settings">): string[] {
  const agents = coder ? [{ ...coder, threshold: "" }, ...panel] : [];
  return [
    "",
    ...table(
      agents.map(({ role, tool, model, effort, threshold }) => [
        role,
        tool,
        model,
        effort ?? "default effort",
        threshold && `blocks from ${threshold}`,
      ]),
    ),
    "",
    ...table([
      ...(tools.length > 0 ? [["tools", "", "", tools.join(", ")]] : []),
      ...setup.map((line) => ["setup", "", "", line]),
      ...checks.map(({ name, state, source, commands }) => [name, state, source, toOneLine(commands.join("; "))]),
      ...skipped_checks.map(({ name, reason }) => [name, "", "", toOneLine(reason)]),
    ]),
    ...notices.map((notice) => `note: ${notice}`),
  ];
}
