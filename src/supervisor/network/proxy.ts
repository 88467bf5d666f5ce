import type { Server as HttpServer, IncomingMessage, ServerResponse } from "node:http";
import { RequestError, Server } from "proxy-chain";
import { formatEntry, parseTarget, type Target, toTarget } from "../../lib/allowlist.js";
import type { Network } from "../job.js";
import type { RegistryBroker } from "./registry-broker.js";
import { findRoute } from "./route.js";

/** Creates the HTTP proxy that a sandbox's `HTTP_PROXY` and `HTTPS_PROXY` point to. */
export function createProxyServer(
  network: Network,
  registries: RegistryBroker,
  onBlocked: (target: Target) => void,
): HttpServer {
  const proxy = new Server({
    authRealm: "story-develop",
    async prepareRequestFunction({ request, hostname, port, isHttp }) {
      const target = parseTarget(hostname, port);
      // A later proxy or server must not be able to read a different address from the request than the one checked
      // here.
      const isPlain = isHttp ? namesOneHost(request.url ?? "") : request.url === `${hostname}:${port}`;
      if (!target || !isPlain) throw new RequestError("The request does not name one host plainly.", 400);
      const origin = !isHttp && registries.findOrigin(target);
      if (origin) return { customConnectServer: registries.getServer(origin) };
      const route = await findRoute(target, !isHttp, network);
      if (route) return route;
      onBlocked(target);
      throw new RequestError(
        `${formatEntry(target)} is closed to this sandbox. The operator can add it to develop_network_allow.\n`,
        403,
      );
    },
  });
  // Registry requests bypass the library, which would hold a whole package in memory to respond with it.
  return proxy.server
    .removeAllListeners("request")
    .on("request", (request: IncomingMessage, response: ServerResponse) => {
      const url = URL.canParse(request.url ?? "") ? new URL(request.url ?? "") : undefined;
      if (url) setHost(request, url.host);
      const origin = url && registries.findOrigin(toTarget(url));
      (origin ? registries.serve(origin, request, response) : proxy.onRequest(request, response)).catch(() =>
        response.destroy(),
      );
    });
}

function namesOneHost(url: string): boolean {
  return `${url.toLowerCase().replace(/:80(?=\/|$)/, "")}/`.startsWith(`${new URL(url).origin}/`);
}

/**
 * Replaces the client's `Host` with the URL's (RFC 9112, 3.2.2). Otherwise it could name another site at the same
 * address.
 */
function setHost(request: IncomingMessage, host: string): void {
  const others = request.rawHeaders.filter((_, at, all) => all[at - (at % 2)]?.toLowerCase() !== "host");
  request.headers.host = host;
  request.rawHeaders = ["Host", host, ...others];
}
