import { detectForge } from "../../forges/detect.js";
import type { ForgeHttp } from "../../forges/http.js";
import { Checkout } from "../../git/checkout.js";
import { Origin } from "../../git/origin.js";
import type { Environment } from "../../lib/environment.js";
import { InputError } from "../../lib/errors.js";
import { storyOfText } from "../lithos/rules/task.js";
import type { LabRef } from "../rules/ref.js";
import type { Source } from "../tracker.js";
import type { LabBoard } from "./labeled-repo.js";
import { openBoard } from "./open.js";
import { STATES } from "./rules/labels.js";
import { refusalOf } from "./rules/thread.js";

/** The queue that is a checkout's origin. */
export async function boardOfCheckout(
  repo: string,
  env: Environment,
  more: Parameters<typeof openBoard>[2] = {},
): Promise<LabBoard> {
  const origin = await Origin.of(new Checkout(repo, env));
  const ref = origin && (await detectForge(origin.urls, env));
  if (!ref)
    throw new InputError(
      `The origin of ${repo} is no lab queue: ${env.GITEA_URL ? "it is not on the server that GITEA_URL names" : "GITEA_URL is not set"}.`,
    );
  return openBoard(ref, env, more);
}

export async function labSource(
  { number, agent }: LabRef,
  repo: string,
  env: Environment,
  http?: ForgeHttp,
): Promise<Source> {
  const board = await boardOfCheckout(repo, env, { http });
  const read = () => board.repo.explaining(() => board.look(number));
  return {
    async fetch() {
      const { title, body } = await read();
      return { story: storyOfText(title, body, `Issue #${number}`), project: null, layers: [] };
    },
    obstacle: async () => refusalOf(await read(), agent, STATES)?.message,
    // Its mirror claims it, and keeps the receipt.
    hold: async () => true,
  };
}
