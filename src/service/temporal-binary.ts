import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { ReadableStream } from "node:stream/web";
import { execa } from "execa";
import { createCompanyFetch } from "../host/company-fetch.js";
import { exists } from "../host/files.js";
import { getXdgFolder } from "../host/home.js";
import { findProgram } from "../host/programs.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage, InputError } from "../lib/errors.js";

const VERSION = "1.7.0";
const DOWNLOAD_SITE = "https://temporal.download";
const INSTALL_MS = 10 * 60 * 1000;

/** `fetch` puts the binary somewhere under a scratch folder and returns its path. */
type Source = { name: string; platform: NodeJS.Platform; fetch(scratch: string): Promise<string> };

/**
 * Finds the `temporal` binary on PATH or in the cache, or else fetches it from conda-forge or Temporal's download site.
 */
export async function ensureTemporalBinary(env: Environment, notify: (message: string) => void): Promise<string> {
  const onPath = await findProgram("temporal", env);
  if (onPath) return onPath;
  return fetchOnce(
    `temporal-${VERSION}`,
    [...(await findCondaSources(env)), createDownloadSource(env, process.platform)],
    env,
    notify,
  );
}

/** Like `ensureTemporalBinary`, but for a Linux container. */
export function ensureLinuxTemporalBinary(env: Environment, notify: (message: string) => void): Promise<string> {
  if (process.platform === "linux") return ensureTemporalBinary(env, notify);
  return fetchOnce(`linux-temporal-${VERSION}`, [createDownloadSource(env, "linux")], env, notify);
}

async function fetchOnce(
  name: string,
  sources: Source[],
  env: Environment,
  notify: (message: string) => void,
): Promise<string> {
  const cache = getXdgFolder("CACHE", env);
  const cached = join(cache, name);
  if (await exists(cached)) return cached;

  await mkdir(cache, { recursive: true });
  const failures: string[] = [];
  for (const source of sources) {
    notify(`Fetching Temporal ${VERSION} from ${source.name}. This happens once.`);
    const scratch = await mkdtemp(join(cache, "fetch-"));
    try {
      const binary = await source.fetch(scratch);
      if (source.platform === process.platform) await execa(binary, ["--version"]);
      await rename(binary, cached);
      return cached;
    } catch (error) {
      failures.push(`${source.name}: ${getErrorMessage(error).split("\n")[0]}`);
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }
  throw new InputError(
    `The temporal program is not on PATH and could not be fetched (${failures.join("; ")}). Install the Temporal CLI, or set TEMPORAL_ADDRESS.`,
  );
}

async function findCondaSources(env: Environment): Promise<Source[]> {
  const conda = (await findProgram("micromamba", env)) ?? (await findProgram("conda", env));
  if (!conda) return [];
  async function fetch(scratch: string): Promise<string> {
    const prefix = join(scratch, "env");
    const channel = ["--override-channels", "--channel", "conda-forge"];
    const args = ["create", "--yes", "--quiet", "--prefix", prefix, ...channel, `temporalio-cli=${VERSION}`];
    await execa(conda ?? "", args, { env, extendEnv: false, timeout: INSTALL_MS });
    // The binary is statically linked, so it can be moved out of its prefix.
    return join(prefix, "bin/temporal");
  }
  return [{ name: "conda-forge", platform: process.platform, fetch }];
}

function createDownloadSource(env: Environment, platform: NodeJS.Platform): Source {
  const site = env.STORY_DEVELOP_TEMPORAL_DOWNLOAD || DOWNLOAD_SITE;
  const url = `${site}/cli/archive/v${VERSION}?platform=${platform}&arch=${process.arch === "x64" ? "amd64" : process.arch}`;
  return {
    name: new URL(site).host,
    platform,
    async fetch(scratch) {
      const response = await createCompanyFetch(env)(url, { signal: AbortSignal.timeout(INSTALL_MS) });
      if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`);
      const { extract } = await import("tar");
      await pipeline(
        Readable.fromWeb(response.body as ReadableStream),
        extract({ cwd: scratch, strict: true }, ["temporal"]),
      );
      return join(scratch, "temporal");
    },
  };
}
