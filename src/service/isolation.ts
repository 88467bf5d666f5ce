import { readdir, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { findInstalledFile } from "../engines/pinned.js";
import { findProgram } from "../host/programs.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { suggestBwrapFix } from "../sandbox/bwrap/availability.js";
import { findDockerEngine } from "../sandbox/docker/engine.js";
import { DEFAULT_IMAGE } from "../sandbox/rules/choice.js";
import type { DockerSandbox } from "../sandbox/sandbox.js";
import { ensureLinuxTemporalBinary, ensureTemporalBinary } from "./temporal-binary.js";

/**
 * Temporal's dev server has no authentication, and listens on several ports that any user of the host could reach. So
 * it runs in a private network.
 */
export type Isolation =
  { kind: "bwrap"; command: string[]; temporal: string } | { kind: "docker"; sandbox: DockerSandbox; temporal: string };

/**
 * The server sees the host's files unchanged. It has its own pid namespace, so all its processes end with the first.
 */
const BWRAP_ARGUMENTS = ["--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--die-with-parent", "--"];

/** The default image is built on this one. */
const NODE_IMAGE = "node:22-bookworm";

/** Chooses bubblewrap if it works, and otherwise a container. */
export async function chooseIsolation(env: Environment, notify: (message: string) => void): Promise<Isolation> {
  let problem = "";
  for (const program of await findBwraps(env)) {
    const command = [program, ...BWRAP_ARGUMENTS];
    const tried = await execa(program, [...BWRAP_ARGUMENTS, "/bin/sh", "-c", ":"], { reject: false, timeout: 30_000 });
    if (!tried.failed) return { kind: "bwrap", command, temporal: await ensureTemporalBinary(env, notify) };
    problem ||= `bubblewrap does not work: ${tried.stderr}. ${suggestBwrapFix(tried.stderr ?? "")}`;
  }
  const sandbox = await prepareContainer(env, notify).catch((error: unknown) => {
    throw new InputError(
      `There is no sandbox, and the embedded Temporal server needs one too. ${getErrorMessage(error)} ${problem || "Start Docker."}`,
    );
  });
  return { kind: "docker", sandbox, temporal: await realpath(await ensureLinuxTemporalBinary(env, notify)) };
}

/** Lists the bwrap on PATH and the one that comes with the pinned codex. */
async function findBwraps(env: Environment): Promise<string[]> {
  if (process.platform !== "linux") return [];
  const manifest = findInstalledFile(`@openai/codex-linux-${process.arch}/package.json`);
  const vendor = manifest && join(dirname(manifest), "vendor");
  const shipped = vendor ? (await readdir(vendor)).map((target) => join(vendor, target, "codex-resources/bwrap")) : [];
  return [(await findProgram("bwrap", env)) ?? [], shipped].flat();
}

async function prepareContainer(env: Environment, notify: (message: string) => void): Promise<DockerSandbox> {
  const engine = await findDockerEngine(env);
  let image = (await engine.imageId(NODE_IMAGE)) ?? (await engine.imageId(DEFAULT_IMAGE));
  if (!image) {
    notify(`Pulling ${NODE_IMAGE}, in which the embedded Temporal server runs. This happens once.`);
    await engine.pull(NODE_IMAGE);
    image = NODE_IMAGE;
  }
  const { endpoint, rootless } = engine;
  return { kind: "docker", endpoint, rootless, image, env: { USER: "story-develop", HOME: "/tmp" } };
}
