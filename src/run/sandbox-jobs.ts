import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { cp } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hostPrograms } from "../engines/programs.js";
import { companyCertificates } from "../host/certificates.js";
import { requireRoom } from "../host/disk.js";
import { exists } from "../host/files.js";
import { packageFile } from "../host/package.js";
import { removeTree } from "../host/trees.js";
import type { Allowlist } from "../lib/allowlist.js";
import { type Environment, passedEnvironment, proxyEnvironment } from "../lib/environment.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import { openSandbox, removeSandboxes } from "../sandbox/choose.js";
import type { Mount, Sandbox } from "../sandbox/sandbox.js";
import type { JobExit, ModelRoute, SandboxJob } from "../supervisor/job.js";
import { jobFiles } from "../supervisor/job-files.js";
import { cancelJobs } from "../supervisor/jobs.js";
import { installationsIn, toolchainVariables } from "../toolchains/rules/toolchain.js";
import type { RunContext } from "./context.js";
import { getBehaviour } from "./rules/kinds/index.js";
import { listTools, type Plan } from "./rules/plan.js";
import type { RunDir } from "./store/run-dir.js";

export async function sandboxFor(
  { host, dir, plan, env, toolchain }: RunContext,
  tools = listTools(plan),
): Promise<Sandbox> {
  const programs = plan.sandbox.kind === "bwrap" || plan.sandbox.devcontainer ? await hostPrograms(tools, env) : {};
  // What is on PATH is mounted, with its libraries and without its logins.
  const folders = installationsIn(toolchain).flatMap(({ bin, mount }) => (mount ? [] : bin));
  const withTools = { ...env, PATH: [env.PATH, ...folders].join(":") };
  return openSandbox(plan.sandbox, { env: withTools, programs, hidden: [plan.repo, host.home.path, dir.taskPath] });
}

/** A tree at /workspace, with the run's history beside it, read-only. */
export function workspaceMounts({ repo }: RunContext, tree: string, { writable }: { writable: boolean }): Mount[] {
  return [
    { source: tree, target: INSIDE.workspace, writable },
    { source: repo.gitDir, target: INSIDE.gitDir, writable: false },
  ];
}

/** The same, with a writable copy of the git directory in `scratch`. The host never reads it. */
export async function scratchGitMounts({ repo }: RunContext, tree: string, scratch: string): Promise<Mount[]> {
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
async function providedMounts({ repo, toolchain }: RunContext): Promise<Mount[]> {
  const mounts = installationsIn(toolchain).flatMap(({ mount }) => (mount ? { source: mount, target: mount } : []));
  if (await exists(repo.gitDependencies)) mounts.push({ source: repo.gitDependencies, target: INSIDE.gitDependencies });
  return mounts.map((mount) => ({ ...mount, writable: false }));
}

/** Lets an eval case's TypeScript run on any Node. It is copied, since Docker Desktop cannot mount a global install. */
async function typescriptFor(jobDir: string): Promise<Mount> {
  const source = join(jobFiles(jobDir).system, "typescript");
  await cp(packageFile("dist/bundled/typescript"), source, { recursive: true });
  return { source, target: "/story/typescript", writable: false };
}

export interface JobSpec
  extends Omit<SandboxJob, "dir" | "name" | "sandbox" | "network" | "limits" | "homeFiles" | "secrets"> {
  /** Only a turn has one. */
  model?: ModelRoute;
  /** What it may reach beside the run's allowlist. */
  hosts?: string[];
}

export function buildAllowlist({ settings, needs }: Plan): Allowlist {
  return { open: settings.network === "open", allow: [...settings.networkAllow, ...needs.hosts] };
}

/** Runs or adopts one of a run's jobs. The operator's cancel ends it; a worker's shutdown leaves it running. */
export async function runSandboxed(
  context: RunContext,
  name: string,
  prepare: () => Promise<JobSpec>,
): Promise<JobExit> {
  const dir = context.dir.job(name);
  const { settings } = context.plan;
  const container = sandboxPrefix(context.dir, context.plan) + name;
  async function job(): Promise<Omit<SandboxJob, "dir">> {
    await requireRoom(context.dir.path);
    const { env, sources, toolchain } = context;
    const [{ model, hosts = [], ...spec }, sandbox, certificates] = await Promise.all([
      prepare(),
      sandboxFor(context),
      companyCertificates(env, sources.caFiles),
    ]);
    const { open, allow } = buildAllowlist(context.plan);
    return {
      ...spec,
      name: container,
      mounts: [
        ...spec.mounts,
        ...(await providedMounts(context)),
        ...(getBehaviour(context.plan).usesEvalTools ? [await typescriptFor(dir)] : []),
      ],
      path: [...(spec.path ?? []), ...installationsIn(toolchain).map(({ bin }) => bin)],
      javaTrustStore: context.plan.needs.ecosystems.includes("Java"),
      sandbox,
      env: {
        ...sources.env,
        ...COMMON_ENV,
        ...toolchainVariables(toolchain),
        ...settings.env,
        ...passedEnvironment(env, settings.passEnv),
        ...spec.env,
      },
      homeFiles: sources.homeFiles,
      limits: { memoryMb: settings.memoryLimitMb, processes: settings.processLimit, diskMb: settings.diskLimitMb },
      network: {
        open,
        allow: [...allow, ...hosts],
        registries: sources.registries,
        proxy: proxyEnvironment(env),
        certificates,
        ...(model && { model }),
      },
      secrets: context.secrets,
    };
  }
  context.host.trackProgress(() => `${name}: ${countOutputBytes(dir)} bytes of output`);
  try {
    const exit = await context.host.jobs.ensureJob(dir, job, context.host.cancellation());
    // No other agent starts while this one might still be writing.
    if (exit.end === "lost") await removeSandboxes(context.plan.sandbox, context.env, `${container}$`);
    return exit;
  } catch (error) {
    if (context.host.isCancelled()) await context.host.jobs.cancelJob(dir);
    throw error;
  }
}

function countOutputBytes(jobDir: string): number {
  const { stdout, stderr } = jobFiles(jobDir);
  return [stdout, stderr].reduce((sum, log) => sum + (statSync(log, { throwIfNoEntry: false })?.size ?? 0), 0);
}

/** Run ids repeat across state directories, and those may share a Docker engine. */
export function sandboxPrefix(dir: RunDir, { runId }: Plan): string {
  return `story-develop-${runId}-${createHash("sha256").update(dir.path).digest("hex").slice(0, 6)}-`;
}

/** Leaves nothing of a run running. An engine that does not answer is no reason not to stop. */
export async function endSandboxes(dir: RunDir, plan: Plan, env: Environment): Promise<void> {
  await cancelJobs(dir.file("jobs"));
  await removeSandboxes(plan.sandbox, env, sandboxPrefix(dir, plan)).catch(() => {});
}
