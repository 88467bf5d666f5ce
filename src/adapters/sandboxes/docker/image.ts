import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { z } from "zod";
import { InputError } from "../../../domain/errors.js";
import { packageFile } from "../../host/package.js";

export const DEFAULT_IMAGE = "ralph-sandbox:latest";

const eventSchema = z.object({ stream: z.string().optional(), error: z.string().optional() });

/** Builds the image from `Dockerfile`, by default the one that ships, passing the build's output to `log`. */
export async function buildImage(
  endpoint: string,
  tag: string,
  log: (text: string) => void,
  dockerfile = packageFile("image/Dockerfile"),
): Promise<void> {
  const docker = (await import("./client.js")).dockerClient(endpoint);
  const output = await docker.buildImage(
    { context: dirname(dockerfile), src: ["Dockerfile"] },
    { t: tag, forcerm: true },
  );
  for await (const line of createInterface({ input: output })) {
    const { stream, error } = eventSchema.parse(JSON.parse(line || "{}"));
    if (error) throw new InputError(`Building ${tag} failed: ${error}`);
    if (stream) log(stream);
  }
}
