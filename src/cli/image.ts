import { findDockerEngine } from "../adapters/sandboxes/docker/engine.js";
import { buildImage, DEFAULT_IMAGE } from "../adapters/sandboxes/docker/image.js";
import { say } from "./output.js";

export async function build({ tag = DEFAULT_IMAGE }: { tag?: string }): Promise<void> {
  const { endpoint } = await findDockerEngine(process.env);
  say(`Building ${tag}. The first build takes several minutes.`);
  await buildImage(endpoint, tag, (text) => text.trim() && say(text.trimEnd()));
  say(`Built ${tag}.`);
}

export async function buildDefaultImageIfMissing(): Promise<void> {
  const engine = await findDockerEngine(process.env).catch(() => undefined);
  if (engine && !(await engine.imageId(DEFAULT_IMAGE))) await build({});
}
