import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { cp } from "node:fs/promises";
import { dirname, join } from "node:path";
import { findHostPrograms } from "../engines/programs.js";
import { readCompanyCertificates } from "../host/certificates.js";
import { requireRoom } from "../host/disk.js";
import { exists } from "../host/files.js";
import { getPackageFile } from "../host/package.js";
import { removeTree } from "../host/trees.js";
import type { Allowlist } from "../lib/allowlist.js";
import { type Environment, pickNamedVariables, pickProxyVariables, withDefaults } from "../lib/environment.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import { openSandbox, removeSandboxes } from "../sandbox/choose.js";
import type { Mount, Sandbox } from "../sandbox/sandbox.js";
import type { JobExit, ModelRoute, SandboxJob } from "../supervisor/job.js";
import { getJobFiles } from "../supervisor/job-files.js";
import { cancelJobs } from "../supervisor/jobs.js";
import { listInstallations, listToolchainVariables } from "../toolchains/rules/toolchain.js";
import type { RunContext } from "./context.js";
import { getBehaviour } from "./rules/kinds/index.js";
import { listTools, type Plan } from "./rules/plan.js";
import type { RunDir } from "./store/run-dir.js";

export async function openRunSandbox(
  { host, dir, plan, env, toolchain }: RunContext,
  tools = listTools(plan),
): Promise<Sandbox> {
  const programs = plan.sandbox.kind === "bwrap" || plan.sandbox.devcontainer ? await findHostPrograms(tools, env) : {};
  // The sandbox mounts the programs on PATH with their libraries, but not their logins.
  const folders = listInstallations(toolchain).flatMap(({ bin, mount }) => (mount ? [] : bin));
  const withTools = { ...env, PATH: [env.PATH, ...folders].join(":") };
  return openSandbox(plan.sandbox, { env: withTools, programs, hidden: [plan.repo, host.home.path, dir.taskPath] });
}

/** Mounts a tree at /workspace, and the run's git directory read-only. */
export function listWorkspaceMounts({ repo }: RunContext, tree: string, { writable }: { writable: boolean }): Mount[] {
  return [
    { source: tree, target: INSIDE.workspace, writable },
    { source: repo.gitDir, target: INSIDE.gitDir, writable: false },
  ];
}

/**
 * Like `listWorkspaceMounts`, but with a writable copy of the git directory in `scratch`. The host never reads that copy.
 */
export async function prepareScratchGit({ repo }: RunContext, tree: string, scratch: string): Promise<Mount[]> {
  const objects = join(repo.gitDir, "objects");
  // An earlier command may have left links there.
  await removeTree(scratch);
  await cp(repo.gitDir, scratch, {
    recursive: true,
    filter: (path) => dirname(path) !== objects && !path.endsWith(".lock"),
  });
  return [
    { source: tree, target: INSIDE.workspace, writable: true },
    { source: scratch, target: INSIDE.gitDir, writable: true },
    { source: objects, target: `${INSIDE.gitDir}/objects`, writable: false },
  ];
}

/** Nothing here may change how a project's tests behave. */
const COMMON_ENV = { HOME: INSIDE.home, USER: "agent", TMPDIR: "/tmp" };

/** The tools and the git dependencies that the host has fetched for the run. */
async function listProvidedMounts({ repo, toolchain }: RunContext): Promise<Mount[]> {
  const mounts = listInstallations(toolchain).flatMap(({ mount }) => (mount ? { source: mount, target: mount } : []));
  if (await exists(repo.gitDependencies)) mounts.push({ source: repo.gitDependencies, target: INSIDE.gitDependencies });
  return mounts.map((mount) => ({ ...mount, writable: false }));
}

/**
 * Mounts the loader that runs an eval case's TypeScript on any Node. It is copied first, because Docker Desktop cannot
 * mount a global install.
 */
async function copyTypescriptLoader(jobDir: string): Promise<Mount> {
  const source = join(getJobFiles(jobDir).system, "typescript");
  await cp(getPackageFile("dist/bundled/typescript"), source, { recursive: true });
  return { source, target: "/story/typescript", writable: false };
}

export interface JobSpec
  extends Omit<SandboxJob, "dir" | "name" | "sandbox" | "network" | "limits" | "homeFiles" | "secrets"> {
  /** How to reach the model. Only an agent's job has this. */
  model?: ModelRoute;
  /** Hosts that it may reach in addition to the run's allowlist. */
  hosts?: string[];
}

export function buildAllowlist({ settings, needs }: Plan): Allowlist {
  return { open: settings.network === "open", allow: [...settings.networkAllow, ...needs.hosts] };
}

/**
 * Starts one of a run's sandbox jobs, or attaches to it if it has started already. The operator's cancel ends the job,
 * but a worker's shutdown leaves it running.
 */
export async function runSandboxed(
  context: RunContext,
  name: string,
  prepare: () => Promise<JobSpec>,
): Promise<JobExit> {
  const dir = context.dir.job(name);
  const { settings } = context.plan;
  const container = getSandboxPrefix(context.dir, context.plan) + name;
  async function buildJob(): Promise<Omit<SandboxJob, "dir">> {
    await requireRoom(context.dir.path);
    const { env, sources, toolchain } = context;
    const [{ model, hosts = [], ...spec }, sandbox] = await Promise.all([prepare(), openRunSandbox(context)]);
    const networkEnv = withDefaults(env, model?.access.networkVariables ?? {});
    const { open, allow } = buildAllowlist(context.plan);
    return {
      ...spec,
      name: container,
      mounts: [
        ...spec.mounts,
        ...(await listProvidedMounts(context)),
        ...(getBehaviour(context.plan).usesEvalTools ? [await copyTypescriptLoader(dir)] : []),
      ],
      path: [...(spec.path ?? []), ...listInstallations(toolchain).map(({ bin }) => bin)],
      javaTrustStore: context.plan.needs.ecosystems.includes("Java"),
      sandbox,
      env: {
        ...sources.env,
        ...COMMON_ENV,
        ...listToolchainVariables(toolchain),
        ...settings.env,
        ...pickNamedVariables(env, settings.passEnv),
        ...spec.env,
      },
      homeFiles: sources.homeFiles,
      limits: { memoryMb: settings.memoryLimitMb, processes: settings.processLimit, diskMb: settings.diskLimitMb },
      network: {
        open,
        allow: [...allow, ...hosts],
        registries: sources.registries,
        proxy: pickProxyVariables(networkEnv),
        certificates: await readCompanyCertificates(networkEnv, sources.caFiles),
        ...(model && { model }),
      },
      secrets: context.secrets,
    };
  }
  context.host.trackProgress(() => `${name}: ${countOutputBytes(dir)} bytes of output`);
  try {
    const exit = await context.host.jobs.ensureJob(dir, buildJob, context.host.cancellation());
    // A lost job might still be writing, so remove its sandbox before another agent starts.
    if (exit.end === "lost") await removeSandboxes(context.plan.sandbox, context.env, `${container}$`);
    return exit;
  } catch (error) {
    if (context.host.isCancelled()) await context.host.jobs.cancelJob(dir);
    throw error;
  }
}

function countOutputBytes(jobDir: string): number {
  const { stdout, stderr } = getJobFiles(jobDir);
  return [stdout, stderr].reduce((sum, log) => sum + (statSync(log, { throwIfNoEntry: false })?.size ?? 0), 0);
}

/**
 * The prefix of a run's container names. It includes a hash of the path, because two state directories can have the
 * same run id and share a Docker engine.
 */
export function getSandboxPrefix(dir: RunDir, { runId }: Plan): string {
  return `story-develop-${runId}-${createHash("sha256").update(dir.path).digest("hex").slice(0, 6)}-`;
}

/**
 * Ends all of a run's jobs and sandboxes. Errors from Docker are ignored, so that the run can stop even when Docker is
 * down.
 */
export async function endSandboxes(dir: RunDir, plan: Plan, env: Environment): Promise<void> {
  await cancelJobs(dir.file("jobs"));
  await removeSandboxes(plan.sandbox, env, getSandboxPrefix(dir, plan)).catch(() => {});
}
