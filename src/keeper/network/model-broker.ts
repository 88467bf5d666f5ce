import type { Server } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { ModelAccess } from "../../adapters/engines/engine.js";
import { messageOf } from "../../domain/errors.js";
import type { ModelRoute } from "../job.js";
import { refuse, serverFor, type Upstream } from "./upstream.js";

/** The host's CLI may be halfway through rewriting its login. */
const REWRITE_MS = 200;

/** Serves a CLI's requests for its model, with the real credential in place of the stand-in. */
export function modelBroker(route: ModelRoute, upstream: Upstream, secrets: readonly string[]): Server {
  return serverFor(async (request, response) => {
    const { authorization, "x-api-key": key } = request.headers;
    if (key !== route.standIn && authorization !== `Bearer ${route.standIn}`)
      return refuse(response, 401, "That is not this turn's key.");
    const { pathname, searchParams } = new URL(request.url ?? "", "http://model");
    if (!route.requests.includes(`${request.method} ${pathname}`))
      return refuse(response, 404, `A sandbox may ask its model's vendor only for ${route.requests.join(", ")}.`);

    const access = await currentAccess(route).catch(messageOf);
    if (typeof access === "string") return refuse(response, 401, access);
    const url = new URL(access.baseUrl);
    url.pathname = url.pathname.replace(/\/+$/, "") + pathname;
    for (const [name, value] of searchParams) if (!url.searchParams.has(name)) url.searchParams.set(name, value);
    await upstream.forward(request, response, {
      url,
      headers: { authorization: undefined, "x-api-key": undefined, ...access.headers },
      secrets: [...secrets, ...access.secrets],
    });
  });
}

async function currentAccess({ tool, access, rereadIn }: ModelRoute): Promise<ModelAccess> {
  if (!rereadIn) return access;
  const { modelAccess } = await import("../../adapters/engines/index.js");
  return modelAccess(tool, rereadIn).catch(() => sleep(REWRITE_MS).then(() => modelAccess(tool, rereadIn)));
}
