import type { IncomingMessage, Server, ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Semaphore } from "async-mutex";
import { ENGINES } from "../../engines/index.js";
import type { ModelAccess } from "../../engines/login.js";
import { getErrorMessage } from "../../lib/errors.js";
import { isMapping, type Mapping, tryParseJson } from "../../lib/mapping.js";
import type { Meter, ResponseObserver } from "../../spend/meter.js";
import type { ModelRoute } from "../job.js";
import { createPortlessServer, type Forwarding, refuse, type Upstream } from "./upstream.js";

/** How long to wait before rereading a login, which the host's CLI may be in the middle of rewriting. */
const REWRITE_MS = 200;
/**
 * This is above the vendors' own limits. A request is buffered so that it can be sent again after a login is renewed.
 */
const MAX_REQUEST_BYTES = 64 * 1024 * 1024;
/** The most concurrent requests for one turn; further ones wait. It limits how far a ceiling can be overshot. */
const MAX_IN_FLIGHT = 16;
/** The most renewals for one request. A token that another turn has just renewed may itself be refused. */
const MAX_RENEWALS = 3;

/**
 * Forwards a CLI's model requests with the real credential in place of the stand-in, and meters them. `onAnswer` is
 * called with the model of each request that succeeds.
 */
export function createModelBroker(
  route: ModelRoute,
  meter: Meter,
  upstream: Upstream,
  secrets: readonly string[],
  onAnswer: (model: string) => void,
): Server {
  const { api } = ENGINES[route.tool];
  const slots = new Semaphore(MAX_IN_FLIGHT);
  return createPortlessServer((request, response) => slots.runExclusive(() => serve(request, response)));

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { authorization, "x-api-key": key } = request.headers;
    if (key !== route.standIn && authorization !== `Bearer ${route.standIn}`)
      return refuse(response, 401, "That is not this turn's key.");
    const { pathname, searchParams } = new URL(request.url ?? "", "http://model");
    if (!route.requests.includes(`${request.method} ${pathname}`))
      return refuse(response, 404, `A sandbox may ask its model's vendor only for ${route.requests.join(", ")}.`);
    const body = await readBody(request);
    if (!body) return refuse(response, 413, `A request is limited to ${MAX_REQUEST_BYTES / 1024 ** 2} MB.`);
    const parsed = tryParseJson(body.toString());
    const fields = isMapping(parsed) ? parsed : {};
    const model = readModelName(fields);
    const isPaid = request.method === "POST" && !api.unbilledPaths.includes(pathname);
    const objection = isPaid && findObjection(fields, meter);
    if (objection) return refuse(response, 400, objection);
    const metered = { model: model ?? "unknown", bytes: body.length, streams: fields.stream === true };
    let observer: ResponseObserver | undefined;
    function observe(): ResponseObserver {
      observer ??= meter.count(metered);
      return observer;
    }

    function buildForwarding(access: ModelAccess, renewalsLeft: number): Forwarding {
      const url = new URL(route.region?.baseUrl ?? access.baseUrl);
      url.pathname = url.pathname.replace(/\/+$/, "") + pathname;
      for (const [name, value] of searchParams) if (!url.searchParams.has(name)) url.searchParams.set(name, value);
      const headers = {
        authorization: undefined,
        "x-api-key": undefined,
        ...api.restoreHeaders?.({ userAgent: request.headers["user-agent"], model, access }),
        ...route.region?.headers,
        ...access.headers,
      };
      return {
        url,
        headers,
        body,
        observe: isPaid ? observe : undefined,
        secrets: [...secrets, ...access.secrets],
        async afterUnauthorized() {
          const renewed = renewalsLeft > 0 ? await renewAccess(route, access) : undefined;
          return renewed && buildForwarding(renewed, renewalsLeft - 1);
        },
      };
    }

    const access = await getCurrentAccess(route).catch(getErrorMessage);
    if (typeof access === "string") return refuse(response, 401, access);
    // A response that is not streamed starts only when the model has finished, and the turn may have ended by then.
    if (isPaid && !metered.streams) observe();
    const status = await upstream.forward(request, response, buildForwarding(access, MAX_RENEWALS));
    observer?.cancel();
    if (status === 200 && model) onAnswer(model);
  }
}

/**
 * Returns why a paid request must not be sent, if there is a reason. It is refused with a 400, which the CLIs do not
 * retry.
 */
function findObjection(fields: Mapping, meter: Meter): string | undefined {
  // A background response reports no usage, and fast mode has no listed price.
  if (fields.background || fields.speed === "fast") return "A background or fast request cannot be metered.";
  try {
    const ceiling = meter.admit();
    return ceiling && `The ${ceiling} has reached its cost ceiling.`;
  } catch (error) {
    return `The spend cannot be recorded: ${getErrorMessage(error)}`;
  }
}

/** Returns undefined if the body is too large. */
async function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of request) {
    length += chunk.length;
    if (length <= MAX_REQUEST_BYTES) chunks.push(chunk);
  }
  return length <= MAX_REQUEST_BYTES ? Buffer.concat(chunks) : undefined;
}

/** The agent can send its own requests, so the field is used only if it looks like a model's name. */
function readModelName({ model }: Mapping): string | undefined {
  return typeof model === "string" && /^[\w.:/@[\]-]{1,100}$/.test(model) ? model : undefined;
}

async function getCurrentAccess({ tool, access, rereadIn }: ModelRoute): Promise<ModelAccess> {
  if (!rereadIn) return access;
  const { readFreshAccess } = await import("../../engines/access.js");
  return readFreshAccess(tool, rereadIn).catch(() => sleep(REWRITE_MS).then(() => readFreshAccess(tool, rereadIn)));
}

/** A token can be refused before it expires, if the owner's CLI has replaced it or the host's clock is wrong. */
async function renewAccess({ tool, rereadIn }: ModelRoute, refused: ModelAccess): Promise<ModelAccess | undefined> {
  if (!rereadIn) return undefined;
  const { renewLogin } = await import("../../engines/access.js");
  const access = await renewLogin(tool, refused, rereadIn).catch(() => refused);
  return access.secrets[0] === refused.secrets[0] ? undefined : access;
}
