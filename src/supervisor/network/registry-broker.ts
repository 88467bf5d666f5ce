import { createServer, type IncomingMessage, type RequestOptions, type Server, type ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import { createSecureContext, TLSSocket } from "node:tls";
import { decideAdmission, isLocalhost, type Target, toTarget } from "../../lib/allowlist.js";
import { decodePercent } from "../../lib/secrets.js";
import { isBrokered, type Registry } from "../../registries/registry.js";
import type { Network } from "../job.js";
import type { Identity } from "./authority.js";
import { addRegistriesToAllowlist, findRoute } from "./route.js";
import { createPortlessServer, refuse, type Upstream } from "./upstream.js";

/** npm's audit uses POST, but changes nothing. */
const AUDIT = /\/-\/npm\/v1\/security\/(?:audits(?:\/quick)?|advisories\/bulk)$/;
/**
 * Paths that never get a token: an npm registry's account and token endpoints, and anything a server might read as
 * "..".
 */
const NOT_PACKAGES =
  /(?:^|\/)(?:-\/(?:whoami|user|org|team|v1\/login|npm\/v1\/(?!security|attestations|keys))|auth\/[^/]*$|\.\.(?:\/|$))|[\\;%]/;

/** Lets a sandbox read from registries, and adds their tokens to its requests. */
export class RegistryBroker {
  private readonly servers = new Map<string, Server>();

  constructor(
    private readonly network: Network,
    private readonly upstream: Upstream,
    private readonly secrets: readonly string[],
    private readonly identity: Identity | undefined,
  ) {}

  /** Returns the origin of the brokered registry at a target, if there is one. */
  findOrigin({ host, port }: Target): string | undefined {
    const urls = this.network.registries.filter(isBrokered).map(({ url }) => new URL(url));
    return urls.find((url) => {
      const own = toTarget(url);
      return own.port === port && (own.host === host || (isLocalhost(own.host) && isLocalhost(host)));
    })?.origin;
  }

  /** Returns the server that handles connections to an origin. */
  getServer(origin: string): Server {
    const server = this.servers.get(origin) ?? this.createOriginServer(origin);
    this.servers.set(origin, server);
    return server;
  }

  async serve(origin: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { pathname, search } = new URL(request.url ?? "", origin);
    const url = Object.assign(new URL(origin), { pathname, search });
    const { method } = request;
    const reads = method === "GET" || method === "HEAD" || (method === "POST" && AUDIT.test(pathname));
    if (!reads && decideAdmission({ ...this.network, open: false }, toTarget(url)) !== "anywhere")
      return refuse(response, 403, `${url.host} is a package registry, which a sandbox may only read.`);
    const authorization = reads ? findAuthorization(url, this.network.registries) : undefined;
    const headers = authorization ? { authorization } : {};
    await this.upstream.forward(request, response, {
      url,
      headers,
      secrets: this.secrets,
      mayFollow: (to) => this.routeRedirect(to),
    });
  }

  /**
   * Registries redirect large files to storage hosts that anybody can write to. Those hosts stay closed to the sandbox,
   * so the broker follows the redirect itself, but never to a private address. A redirect to a host that the sandbox
   * may reach is passed back.
   */
  private async routeRedirect(url: URL): Promise<Pick<RequestOptions, "lookup"> | undefined> {
    const [target, secure] = [toTarget(url), url.protocol === "https:"];
    if (decideAdmission(addRegistriesToAllowlist(this.network), target) !== "refused") return undefined;
    const route = await findRoute(target, secure, { ...this.network, open: true }).catch(() => undefined);
    return route && { lookup: route.dnsLookup as RequestOptions["lookup"] };
  }

  private createOriginServer(origin: string): Server {
    const server = createPortlessServer((request, response) => this.serve(origin, request, response));
    if (!origin.startsWith("https:")) return server;
    const secureContext = createSecureContext(this.identity);
    return createServer()
      .removeAllListeners("connection")
      .on("connection", (socket: Duplex) => {
        server.emit(
          "connection",
          new TLSSocket(socket, { isServer: true, secureContext }).on("error", () => {}),
        );
      });
  }
}

/** Returns the token of the registry whose address is the longest prefix of this URL. */
export function findAuthorization(url: URL, registries: readonly Registry[]): string | undefined {
  const registry = registries
    .filter((each) => each.authorization && url.href.startsWith(each.url))
    .sort((a, b) => b.url.length - a.url.length)[0];
  const rest = registry && decodePercent(url.pathname.slice(new URL(registry.url).pathname.length));
  return rest === undefined || NOT_PACKAGES.test(rest) ? undefined : registry?.authorization;
}
