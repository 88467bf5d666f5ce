import type { Dispatcher } from "undici";
import type { Environment } from "../../domain/environment.js";
import { targetOfUrl } from "../../domain/network/allowlist.js";
import { companyProxyFor } from "./company-proxy.js";

export type Fetch = (url: string, init?: RequestInit) => Promise<Response>;

/** Node's own fetch knows no proxy. Callers that share `proxies` share their connections. */
export function companyFetch(env: Environment, proxies = new Map<string, Dispatcher>()): Fetch {
  return async (url, init) => {
    const address = new URL(url);
    const proxy = companyProxyFor(env, targetOfUrl(address), address.protocol === "https:");
    if (!proxy) return fetch(url, init);
    const undici = await import("undici");
    const dispatcher = proxies.get(proxy) ?? new undici.ProxyAgent({ uri: proxy, proxyTunnel: false });
    proxies.set(proxy, dispatcher);
    return (undici.fetch as unknown as Fetch)(url, { ...init, dispatcher } as unknown as RequestInit);
  };
}
