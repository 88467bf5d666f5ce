import { readFile } from "node:fs/promises";
import { ENGINES, hostPrograms, modelAccess } from "../../adapters/engines/index.js";
import { ForgeHttp } from "../../adapters/forges/http.js";
import type { Home } from "../../adapters/host/home.js";
import { packageFile } from "../../adapters/host/package.js";
import { chooseSandbox, openSandbox, probeSandbox } from "../../adapters/sandboxes/choose.js";
import { findDockerEngine } from "../../adapters/sandboxes/docker/engine.js";
import { TOOLS, type Tool } from "../../domain/agents.js";
import type { Environment } from "../../domain/environment.js";
import { InputError, messageOf } from "../../domain/errors.js";
import type { Settings } from "../../domain/settings/table.js";
import { type Examination, type Outcome, skipped, warn } from "./examine.js";

interface Patient {
  home: Home;
  env: Environment;
  settings: Settings;
  devcontainerImage: string | undefined;
  /** Those that some role is on. */
  used: readonly Tool[];
}

/** The sandbox, its image, and the agent CLIs in it. False if no check could run there. */
export async function examineSandbox(
  examination: Examination,
  { home, env, settings, devcontainerImage, used }: Patient,
): Promise<boolean> {
  const hasDocker = settings.sandbox !== "bwrap" && (await findDockerEngine(env).then(Boolean, () => false));
  if (hasDocker) examination.note("sandbox", "Docker answers");
  const choice = await examination.attempt(hasDocker ? "image" : "sandbox", () =>
    chooseSandbox(settings, env, devcontainerImage),
  );
  async function versionOf(program: string): Promise<string> {
    const programs = await hostPrograms(TOOLS, env);
    const sandbox = choice && (await openSandbox(choice, { env, programs, hidden: [home.path] }));
    await home.create();
    return (sandbox && (await probeSandbox(sandbox, [program], home.service))[program]) ?? "";
  }
  const starts =
    choice !== undefined &&
    (await examination.check(hasDocker ? "image" : "sandbox", async () => {
      const node = await versionOf("node");
      return `${choice.kind === "docker" ? choice.image : "bubblewrap"} starts, with Node ${node}`;
    }));
  if (starts && !hasDocker) examination.note("image", skipped("bubblewrap uses this host's tools"));

  const { dependencies } = JSON.parse(await readFile(packageFile("package.json"), "utf8"));
  for (const tool of TOOLS) {
    await examination.check(tool, async () => {
      if (!starts) return skipped("it needs the sandbox");
      const { npmPackage } = ENGINES[tool];
      const version = await versionOf(tool).catch((error: unknown) => {
        if (used.includes(tool)) throw error;
      });
      if (!used.includes(tool)) return skipped(`${version ?? "not installed"}; no role is on it`);
      const pinned = dependencies[npmPackage];
      const fix = hasDocker ? "story-develop build-image" : `npm install --global ${npmPackage}@${pinned}`;
      return version === pinned
        ? pinned
        : warn(`${version}, and this release is tested with ${pinned}. If turns fail: ${fix}`);
    });
  }
  return starts;
}

/** A key is tried on a request that costs nothing. A login or a token is only read. */
export async function examineCredentials(tool: Tool, { env, used }: Patient): Promise<Outcome> {
  if (!used.includes(tool)) return skipped("no role is on it");
  const { baseUrl, headers, variable, isLogin } = await modelAccess(tool, env);
  if (isLogin) return "its login, which can expire during a long run; a key or a long-lived token cannot";
  if (!variable.endsWith("_API_KEY")) return `${variable} is set`;
  const url = baseUrl.replace(/\/+$/, "") + ENGINES[tool].freeRequest;
  const { host } = new URL(url);
  const request = { headers: { ...headers, "anthropic-version": "2023-06-01" }, redirect: "manual" as const };
  const response = await new ForgeHttp()
    .for(env, "")(url, request)
    .catch((error: unknown) => {
      const cause = messageOf((error instanceof Error && error.cause) || error);
      throw new InputError(
        `${host} does not answer: ${cause}. Check the network, HTTPS_PROXY, and any _BASE_URL variable.`,
      );
    });
  await response.body?.cancel();
  if (response.status === 401) throw new InputError(`${host} refuses the key. Set a valid one.`);
  return response.ok ? `${host} accepts the key` : `a key is set, and ${host} does not say whether it is valid`;
}
