import { findDockerEngine } from "../sandbox/docker/engine.js";
import { buildImage, ensureDefaultImage } from "../sandbox/docker/image.js";
import { DEFAULT_IMAGE } from "../sandbox/rules/choice.js";
import { invocation } from "./invocation.js";
import { say } from "./output.js";

export async function build({ tag = DEFAULT_IMAGE }: { tag?: string }): Promise<void> {
  const { endpoint } = await findDockerEngine(invocation().env);
  say(`Building ${tag}. The first build takes several minutes.`);
  await buildImage(endpoint, tag, {
    log(text) {
      if (text.trim()) say(text.trimEnd());
    },
  });
  say(`Built ${tag}.`);
}

export async function buildDefaultImageIfMissing(): Promise<void> {
  if (await findDockerEngine(invocation().env).catch(() => undefined)) await ensureDefaultImage(invocation().env, say);
}
