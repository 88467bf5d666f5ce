import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { z } from "zod";
import { getPackageFile } from "../../host/package.js";
import type { Environment } from "../../lib/environment.js";
import { InputError } from "../../lib/errors.js";
import { clip, takeLastLines } from "../../lib/text.js";
import { DEFAULT_IMAGE, type SandboxChoice } from "../rules/choice.js";
import { findDockerEngine } from "./engine.js";

const eventSchema = z.object({ stream: z.string().optional(), error: z.string().optional() });

interface BuildOptions {
  /** Receives the build's output. */
  log(text: string): void | Promise<void>;
  /** Defaults to the Dockerfile in this package. */
  dockerfile?: string;
  signal?: AbortSignal | undefined;
}

export async function buildImage(
  endpoint: string,
  tag: string,
  { log, dockerfile = getPackageFile("image/Dockerfile"), signal }: BuildOptions,
): Promise<void> {
  const docker = (await import("./client.js")).createDockerClient(endpoint);
  const context = { context: dirname(dockerfile), src: ["Dockerfile"] };
  const output = await docker.buildImage(context, { t: tag, forcerm: true, abortSignal: signal });
  let tail = "";
  for await (const line of createInterface({ input: output, signal })) {
    const { stream = "", error } = eventSchema.parse(JSON.parse(line || "{}"));
    if (error) throw new InputError(`Building ${tag} failed: ${error}. It ended with:\n${takeLastLines(tail)}`);
    tail = (tail + stream).slice(-4000);
    if (stream) await log(stream);
  }
  signal?.throwIfAborted();
}

/** Builds the default image unless it exists, and reports one line of progress for each step. */
export async function ensureDefaultImage(
  env: Environment,
  onProgress: (line: string) => void | Promise<void>,
  signal?: AbortSignal,
): Promise<SandboxChoice> {
  const engine = await findDockerEngine(env);
  if (!(await engine.imageId(DEFAULT_IMAGE))) {
    await onProgress(`building the sandbox image ${DEFAULT_IMAGE}; this happens once, and takes some minutes`);
    const log = (text: string) => (/^step \d+\/\d+/i.test(text) ? onProgress(clip(text.trim(), 100)) : undefined);
    await buildImage(engine.endpoint, DEFAULT_IMAGE, { log, signal });
  }
  const imageId = await engine.imageId(DEFAULT_IMAGE);
  if (!imageId) throw new Error(`The engine ended the build of ${DEFAULT_IMAGE} without an image.`);
  return { kind: "docker", image: DEFAULT_IMAGE, imageId };
}
