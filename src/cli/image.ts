import { findDockerEngine } from "../adapters/sandboxes/docker/engine.js";
import { buildImage, ensureDefaultImage } from "../adapters/sandboxes/docker/image.js";
import { DEFAULT_IMAGE } from "../domain/run/sandbox-choice.js";
import { say } from "./output.js";

export async function build({ tag = DEFAULT_IMAGE }: { tag?: string }): Promise<void> {
  const { endpoint } = await findDockerEngine(process.env);
  say(`Building ${tag}. The first build takes several minutes.`);
  await buildImage(endpoint, tag, {
    log(text) {
      if (text.trim()) say(text.trimEnd());
    },
  });
  say(`Built ${tag}.`);
}

export async function buildDefaultImageIfMissing(): Promise<void> {
  if (await findDockerEngine(process.env).catch(() => undefined)) await ensureDefaultImage(process.env, say);
}
