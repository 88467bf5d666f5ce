import { createHash } from "node:crypto";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { z } from "zod";
import { readJson } from "../../host/files.js";
import { getUserHome } from "../../host/home.js";
import type { Environment } from "../../lib/environment.js";
import { getErrorMessage, InputError } from "../../lib/errors.js";

const DEFAULT_ENDPOINT = "unix:///var/run/docker.sock";
const ANSWER_MS = 10_000;

const configSchema = z.object({ currentContext: z.string().optional() });
const contextSchema = z.object({ Endpoints: z.object({ docker: z.object({ Host: z.string() }) }) });
const infoSchema = z.object({ SecurityOptions: z.array(z.string()).nullish() });

/**
 * Finds the engine that the `docker` command would use: DOCKER_HOST, or else the current context (Docker Desktop,
 * Colima).
 */
export async function findDockerEndpoint(env: Environment): Promise<string> {
  if (env.DOCKER_HOST) return env.DOCKER_HOST;
  const folder = env.DOCKER_CONFIG || join(getUserHome(env), ".docker");
  const name = env.DOCKER_CONTEXT || (await readJson(join(folder, "config.json"), configSchema))?.currentContext;
  if (!name || name === "default") return DEFAULT_ENDPOINT;
  const id = createHash("sha256").update(name).digest("hex");
  const context = await readJson(join(folder, "contexts/meta", id, "meta.json"), contextSchema);
  if (!context) throw new Error(`there is no Docker context "${name}"`);
  return context.Endpoints.docker.Host;
}

export interface DockerEngine {
  endpoint: string;
  rootless: boolean;
  /** Returns the id of a local image. */
  imageId(image: string): Promise<string | undefined>;
  /** Returns the variables that a local image sets, each as NAME=value. */
  imageVariables(image: string): Promise<string[]>;
  pull(image: string): Promise<void>;
}

/**
 * Whether each endpoint is rootless. It is cached because `info` starts several programs, which is too slow for every
 * job.
 */
const ROOTLESS = new Map<string, boolean>();

/** Throws an `InputError` that says why, if no engine responds. */
export async function findDockerEngine(env: Environment): Promise<DockerEngine> {
  let endpoint = "the configured address";
  try {
    endpoint = await findDockerEndpoint(env);
    const { createDockerClient } = await import("./client.js");
    const docker = createDockerClient(endpoint, ANSWER_MS);
    // Either request shows that the engine responds.
    let rootless = ROOTLESS.get(endpoint);
    if (rootless === undefined) {
      const { SecurityOptions } = infoSchema.parse(await docker.info());
      rootless = SecurityOptions?.some((option) => option.includes("rootless")) ?? false;
    } else await docker.ping();
    ROOTLESS.set(endpoint, rootless);
    return {
      endpoint,
      rootless,
      imageVariables: async (image) => (await docker.getImage(image).inspect()).Config?.Env ?? [],
      async pull(image) {
        // Without a tag the engine would pull every tag. A new client is used because a pull outlasts the timeout
        // above.
        const tagged = /[:@][^/]*$/.test(image) ? image : `${image}:latest`;
        await finished((await createDockerClient(endpoint).pull(tagged)).resume());
      },
      async imageId(image) {
        try {
          return (await docker.getImage(image).inspect()).Id;
        } catch (error) {
          if (z.object({ statusCode: z.literal([400, 404]) }).safeParse(error).success) return undefined;
          throw error;
        }
      },
    };
  } catch (error) {
    throw new InputError(`No Docker engine answers at ${endpoint} (${getErrorMessage(error)}).`);
  }
}
