import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { digest } from "../../lib/digest.js";
import { getErrorMessage, InputError } from "../../lib/errors.js";
import { clip, oneLine } from "../../lib/text.js";
import type { RunContext } from "../../run/context.js";
import { getBehaviour } from "../../run/rules/kinds/index.js";
import { getImage } from "../../run/rules/plan.js";
import { reportProgress } from "../../run/store/preparation-log.js";
import { DEFAULT_IMAGE } from "../../sandbox/rules/choice.js";
import { hostConda, installFromConda } from "../../toolchains/conda.js";
import { findInstalled } from "../../toolchains/installed.js";
import { planInstallCommand } from "../../toolchains/rules/install-commands.js";
import {
  describeRequirement,
  isLastResort,
  type Requirement,
  readVersion,
  rustChannel,
  sameSeries,
  satisfies,
} from "../../toolchains/rules/requirement.js";
import type { Installation, Toolchain } from "../../toolchains/rules/toolchain.js";
import { type ToolchainName, toolchainTool } from "../../toolchains/rules/tools.js";
import { installOnce } from "../../toolchains/store.js";
import { ECOSYSTEMS } from "../ecosystems/index.js";
import { runBatch } from "../run-commands.js";
import { imageConda } from "./image-conda.js";

/** Gives an installation that may do, or throws why it has none. */
type Source = (context: RunContext, requirement: Requirement) => Promise<Installation[]>;

/** Finds or installs the tools that the base commit asks for, and keeps the result with the run. */
export async function provideToolchain(context: RunContext): Promise<{ context: RunContext; notices: string[] }> {
  // An eval's case is validated on the sandbox's own tools, so its samples use those too.
  const requirements = getBehaviour(context.plan).usesEvalTools ? [] : context.plan.tools;
  const toolchain: Toolchain = [];
  const notices: string[] = [];
  const current = () => ({ ...context, toolchain: [...toolchain] });
  let versions = await probeVersions(current(), requirements);
  for (const [index, requirement] of requirements.entries()) {
    const { tool, source } = requirement;
    const found = await provideTool(current(), requirement, versions[tool]);
    if (!found) continue;
    toolchain.push({ tool, ...found });
    if (!satisfies(found.version, requirement))
      notices.push(
        `${source} asks for ${describeRequirement(requirement)}, which cannot be had here. ${found.version} is used.`,
      );
    if (found.installation && toolchainTool(tool).runtime)
      versions = await probeVersions(current(), requirements.slice(index + 1));
  }
  await context.dir.writeToolchain(toolchain);
  return { context: current(), notices };
}

/** The version that is asked for, else one of its series. Undefined for a tool that is missing, whose use will show that. */
async function provideTool(
  context: RunContext,
  requirement: Requirement,
  present: string | undefined,
): Promise<{ version: string; installation?: Installation } | undefined> {
  const { tool, source } = requirement;
  const failures = new Set<string>();
  for (const wanted of [requirement, sameSeries(requirement) ?? []].flat()) {
    if (present && satisfies(present, wanted)) return { version: present };
    for (const find of [fromVersionManagers, fromRegistry, fromConda]) {
      const candidates = await find(context, wanted).catch((error: unknown) => {
        context.host.cancellation().throwIfAborted();
        failures.add(clip(oneLine(getErrorMessage(error)), 400));
        return [];
      });
      for (const installation of candidates) {
        const toolchain = [...context.toolchain, { tool, version: "", installation }];
        const { [tool]: version } = await probeVersions({ ...context, toolchain }, [wanted]);
        if (version && satisfies(version, wanted)) return { version, installation };
        if (!version) failures.add(`the one from ${installation.from} does not run in the sandbox`);
      }
    }
  }
  if (present && isLastResort(present, requirement)) return { version: present };
  if (requirement.kind === "hint" || (requirement.range === "*" && !rustChannel(requirement))) return undefined;
  const elsewhere =
    context.plan.sandbox.kind === "bwrap" ? "Install it with your version manager" : "Use an image that has it";
  throw new InputError(
    `${source} asks for ${describeRequirement(requirement)}, which cannot be had: ` +
      `${[`the sandbox has ${present ?? `no ${tool}`}`, ...failures].join("; ")}. ` +
      `${elsewhere}, or choose another version with develop_toolchains or --toolchain ${tool}=VERSION.`,
  );
}

/** Asked in the base's tree, where a version manager's shim chooses by the project's files. */
async function probeVersions(
  context: RunContext,
  requirements: readonly Requirement[],
): Promise<Partial<Record<ToolchainName, string>>> {
  if (requirements.length === 0) return {};
  const probes = requirements.map(
    ({ tool }) => `said=$( (${toolchainTool(tool).probe}) 2>/dev/null) && echo "${tool}:" $said &`,
  );
  const line = ["set -f", ...probes, "wait"].join("\n");
  const { output } = await runBatch(context, {
    name: `toolchain_${digest([line, context.toolchain]).slice(0, 8)}`,
    on: context.plan.base.sha,
    commands: [{ dir: "", bin: [], line }],
  });
  return Object.fromEntries(
    requirements.map(({ tool }) => [tool, readVersion(tool, new RegExp(`^${tool}:(.*)`, "m").exec(output)?.[1] ?? "")]),
  );
}

/** A container cannot be counted on to run the host's programs. */
const fromVersionManagers: Source = async ({ plan, env }, requirement) =>
  plan.sandbox.kind === "bwrap" ? findInstalled(requirement, env) : [];

/** It is shared by every run that would install the same thing in the same way. None of the repo's files has a say. */
const fromRegistry: Source = async (context, requirement) => {
  const { host, plan, sources, toolchain } = context;
  const runtimes = toolchain.filter(({ tool }) => toolchainTool(tool).runtime);
  const key = digest([requirement.range, runtimes, getImage(plan), plan.settings.env, sources.env, sources.homeFiles]);
  const folder = join(host.home.toolchains, `${requirement.tool}-${key.slice(0, 12)}`);
  const command = planInstallCommand(requirement, folder);
  if (!command) return [];
  await installOnce(folder, async () => {
    await reportProgress(context.dir, `installing ${describeRequirement(requirement)} from ${command.from}`);
    await mkdir(folder);
    const { runs, tail } = await runBatch(context, {
      name: `install_${requirement.tool}_${key.slice(0, 8)}`,
      on: plan.base.sha,
      commands: [{ dir: "", bin: [], line: `cd /tmp && ${command.line}` }],
      timeoutSeconds: plan.settings.setupTimeout,
      mounts: [{ source: folder, target: folder, writable: true }],
      hosts: ECOSYSTEMS.find(({ name }) => name === command.ecosystem)?.registries ?? [],
    });
    if (runs[0]?.outcome !== "passed")
      throw new Error(`installing it from ${command.from} failed: ${tail.trim().slice(0, 300)}`);
  });
  return [{ bin: join(folder, "bin"), home: folder, from: command.from, mount: folder }];
};

const fromConda: Source = async (context, requirement) => {
  const { host, dir, env, plan } = context;
  const store = host.home.toolchains;
  const onHost = await hostConda(store, env, host.cancellation());
  // What is installed is shared by all runs, so no image but our own has a hand in it.
  const inImage = plan.sandbox.kind === "docker" && plan.sandbox.image === DEFAULT_IMAGE;
  const installation = await installFromConda(requirement, {
    store,
    conda: inImage && !(onHost && process.platform === "linux") ? imageConda(context) : onHost,
    onInstall: (version) => reportProgress(dir, `installing ${requirement.tool} ${version} from conda-forge`),
  });
  return installation ? [installation] : [];
};
