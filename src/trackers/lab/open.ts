import { detectForge } from "../../forges/detect.js";
import { isTokensServer, toGiteaSite } from "../../forges/gitea/site.js";
import { ForgeHttp } from "../../forges/http.js";
import type { ForgeRef } from "../../forges/rules/ref.js";
import { Checkout } from "../../git/checkout.js";
import { Origin } from "../../git/origin.js";
import type { Environment } from "../../lib/environment.js";
import { InputError } from "../../lib/errors.js";
import { clip } from "../../lib/text.js";
import { LabQueue } from "./labeled-repo.js";
import { LabRepo, TOKEN_HELP } from "./repo.js";

interface QueueOptions {
  http?: ForgeHttp | undefined;
  notify?(message: string): void;
}

/** Parses `OWNER/NAME`, or a repository's address, on the server that GITEA_URL names. */
export function parseQueueName(given: string, env: Environment): ForgeRef {
  const address = env.GITEA_URL?.trim() ?? "";
  if (!/^https?:\/\/[^@]*$/i.test(address) || !URL.canParse(address))
    throw new InputError(
      "Set GITEA_URL to the Gitea server's address, with no login in it, such as https://gitea.example.com.",
    );
  const site = toGiteaSite(new URL(address).href);
  const name = given.trim().replace(`${site}/`, "");
  const [, owner, repo] = /^(\w[\w.-]*)\/(\.?\w[\w.-]*?)(?:\.git)?\/?$/.exec(name) ?? [];
  if (!owner || !repo)
    throw new InputError(`--repo takes OWNER/NAME, a repository at ${site}, and not "${clip(given, 100)}".`);
  return { kind: "gitea", apiUrl: `${site}/api/v1`, owner, repo };
}

export function openLabQueue(ref: ForgeRef, env: Environment, more: QueueOptions = {}): LabQueue {
  const token = env.GITEA_TOKEN?.trim();
  if (ref.kind !== "gitea" || !isTokensServer(ref.apiUrl, env))
    throw new InputError(
      `${ref.owner}/${ref.repo} is not on the Gitea server that GITEA_URL names, so it has no lab queue.`,
    );
  if (!token || /[^\x21-\x7E]/.test(token))
    throw new InputError(`${token ? "GITEA_TOKEN is not a token." : "There is no token."} ${TOKEN_HELP}`);
  return new LabQueue(new LabRepo(ref, token, (more.http ?? new ForgeHttp()).for(env, token)), more.notify);
}

/** Opens the queue in the repository that is a checkout's origin. */
export async function openCheckoutQueue(repo: string, env: Environment, more: QueueOptions = {}): Promise<LabQueue> {
  const origin = await Origin.of(new Checkout(repo, env));
  const ref = origin && (await detectForge(origin.urls, env));
  if (!ref)
    throw new InputError(
      `The origin of ${repo} is no lab queue: ${env.GITEA_URL ? "it is not on the server that GITEA_URL names" : "GITEA_URL is not set"}.`,
    );
  return openLabQueue(ref, env, more);
}
