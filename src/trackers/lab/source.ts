import { detectForge } from "../../forges/detect.js";
import type { ForgeHttp } from "../../forges/http.js";
import { Checkout } from "../../git/checkout.js";
import { Origin } from "../../git/origin.js";
import type { Environment } from "../../lib/environment.js";
import { InputError } from "../../lib/errors.js";
import { storyOfText } from "../lithos/rules/task.js";
import type { LabRef } from "../rules/ref.js";
import type { Source } from "../tracker.js";
import type { LabQueue } from "./labeled-repo.js";
import { openLabQueue } from "./open.js";
import { STATES } from "./rules/labels.js";
import { findRefusal } from "./rules/thread.js";

/** The queue that is a checkout's origin. */
export async function openCheckoutQueue(
  repo: string,
  env: Environment,
  more: Parameters<typeof openLabQueue>[2] = {},
): Promise<LabQueue> {
  const origin = await Origin.of(new Checkout(repo, env));
  const ref = origin && (await detectForge(origin.urls, env));
  if (!ref)
    throw new InputError(
      `The origin of ${repo} is no lab queue: ${env.GITEA_URL ? "it is not on the server that GITEA_URL names" : "GITEA_URL is not set"}.`,
    );
  return openLabQueue(ref, env, more);
}

export async function labSource(
  { number, agent }: LabRef,
  repo: string,
  env: Environment,
  http?: ForgeHttp,
): Promise<Source> {
  const queue = await openCheckoutQueue(repo, env, { http });
  const read = () => queue.repo.explaining(() => queue.look(number));
  return {
    async fetch() {
      const { title, body } = await read();
      return { story: storyOfText(title, body, `Issue #${number}`), project: null, layers: [] };
    },
    obstacle: async () => findRefusal(await read(), agent, STATES)?.message,
    // Its sync workflow claims it, and keeps the receipt.
    hold: async () => true,
  };
}
