import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { digest } from "../../lib/digest.js";
import { getErrorMessage, InputError } from "../../lib/errors.js";
import { clip, toOneLine } from "../../lib/text.js";
import type { RunContext } from "../../run/context.js";
import { getBehaviour } from "../../run/rules/kinds/index.js";
import { getImage } from "../../run/rules/plan.js";
import { reportProgress } from "../../run/store/preparation-log.js";
import { DEFAULT_IMAGE } from "../../sandbox/rules/choice.js";
import { findHostConda, installFromConda } from "../../toolchains/conda.js";
import { findInstalled } from "../../toolchains/installed.js";
import { planInstallCommand } from "../../toolchains/rules/install-commands.js";
import {
  describeRequirement,
  isLastResort,
  type Requirement,
  readRustChannel,
  readVersion,
  satisfies,
  widenToSeries,
} from "../../toolchains/rules/requirement.js";
import type { Installation, Toolchain } from "../../toolchains/rules/toolchain.js";
import { getToolchainTool, type ToolchainName } from "../../toolchains/rules/tools.js";
import { installOnce } from "../../toolchains/store.js";
import { ECOSYSTEMS } from "../ecosystems/index.js";
import { runScript } from "../run-commands.js";
import { createImageConda } from "./image-conda.js";

/** Finds or installs candidates for a requirement. Throws the reason if it tried and failed. */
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
    if (found.installation && getToolchainTool(tool).runtime)
      versions = await probeVersions(current(), requirements.slice(index + 1));
  }
  await context.dir.writeToolchain(toolchain);
  return { context: current(), notices };
}

/**
 * Provides the requested version, or else another of its series. Gives undefined for a missing tool of which any
 * version would do: the command that uses it will report that.
 */
async function provideTool(
  context: RunContext,
  requirement: Requirement,
  present: string | undefined,
): Promise<{ version: string; installation?: Installation } | undefined> {
  const { tool, source } = requirement;
  const failures = new Set<string>();
  for (const wanted of [requirement, widenToSeries(requirement) ?? []].flat()) {
    if (present && satisfies(present, wanted)) return { version: present };
    for (const find of [fromVersionManagers, fromRegistry, fromConda]) {
      const candidates = await find(context, wanted).catch((error: unknown) => {
        context.host.cancellation().throwIfAborted();
        failures.add(clip(toOneLine(getErrorMessage(error)), 400));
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
  if (requirement.kind === "hint" || (requirement.range === "*" && !readRustChannel(requirement))) return undefined;
  const elsewhere =
    context.plan.sandbox.kind === "bwrap" ? "Install it with your version manager" : "Use an image that has it";
  throw new InputError(
    `${source} asks for ${describeRequirement(requirement)}, which cannot be had: ` +
      `${[`the sandbox has ${present ?? `no ${tool}`}`, ...failures].join("; ")}. ` +
      `${elsewhere}, or choose another version with develop_toolchains or --toolchain ${tool}=VERSION.`,
  );
}

/** Asks each tool for its version, in the base's tree, because a version manager's shim reads the project's files. */
async function probeVersions(
  context: RunContext,
  requirements: readonly Requirement[],
): Promise<Partial<Record<ToolchainName, string>>> {
  if (requirements.length === 0) return {};
  const probes = requirements.map(
    ({ tool }) => `said=$( (${getToolchainTool(tool).probe}) 2>/dev/null) && echo "${tool}:" $said &`,
  );
  const line = ["set -f", ...probes, "wait"].join("\n");
  const { output } = await runScript(context, line, { name: `toolchain_${digest([line, context.toolchain], 8)}` });
  return Object.fromEntries(
    requirements.map(({ tool }) => [tool, readVersion(tool, new RegExp(`^${tool}:(.*)`, "m").exec(output)?.[1] ?? "")]),
  );
}

/** Only under bubblewrap, since a container may not be able to run the host's programs. */
const fromVersionManagers: Source = async ({ plan, env }, requirement) =>
  plan.sandbox.kind === "bwrap" ? findInstalled(requirement, env) : [];

/**
 * Installs a tool from a package registry. Runs that would install it in the same way share the result, so the install
 * runs outside the repo's tree, where none of its files can affect it.
 */
const fromRegistry: Source = async (context, requirement) => {
  const { host, plan, sources, toolchain } = context;
  const runtimes = toolchain.filter(({ tool }) => getToolchainTool(tool).runtime);
  const key = digest([requirement.range, runtimes, getImage(plan), plan.settings.env, sources.env, sources.homeFiles]);
  const folder = join(host.home.toolchains, `${requirement.tool}-${key.slice(0, 12)}`);
  const command = planInstallCommand(requirement, folder);
  if (!command) return [];
  await installOnce(folder, async () => {
    await reportProgress(context.dir, `installing ${describeRequirement(requirement)} from ${command.from}`);
    await mkdir(folder);
    const { passed, tail } = await runScript(context, `cd /tmp && ${command.line}`, {
      name: `install_${requirement.tool}_${key.slice(0, 8)}`,
      timeoutSeconds: plan.settings.setupTimeout,
      mounts: [{ source: folder, target: folder, writable: true }],
      hosts: ECOSYSTEMS.find(({ name }) => name === command.ecosystem)?.registries ?? [],
    });
    if (!passed) throw new Error(`installing it from ${command.from} failed: ${tail.trim().slice(0, 300)}`);
  });
  return [{ bin: join(folder, "bin"), home: folder, from: command.from, mount: folder }];
};

const fromConda: Source = async (context, requirement) => {
  const { host, dir, env, plan } = context;
  const store = host.home.toolchains;
  const onHost = await findHostConda(store, env, host.cancellation());
  // All runs share what is installed, so only the default image is trusted to install it.
  const inImage = plan.sandbox.kind === "docker" && plan.sandbox.image === DEFAULT_IMAGE;
  const installation = await installFromConda(requirement, {
    store,
    conda: inImage && !(onHost && process.platform === "linux") ? createImageConda(context) : onHost,
    onInstall: (version) => reportProgress(dir, `installing ${requirement.tool} ${version} from conda-forge`),
  });
  return installation ? [installation] : [];
};
