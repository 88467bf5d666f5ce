import { BlockList, isIP } from "node:net";
import type { Target } from "../lib/allowlist.js";
import type { Environment } from "../lib/environment.js";
import { bare, getAddressFamily } from "./addresses.js";

/** Returns the HTTP proxy for a target, from the same variables that curl reads. Loopback never uses a proxy. */
export function findCompanyProxy(env: Environment, target: Target, secure: boolean): string | undefined {
  const read = (name: string) => (env[name.toLowerCase()] || env[name])?.trim();
  const given = read(secure ? "HTTPS_PROXY" : "HTTP_PROXY") || read("ALL_PROXY");
  const proxy = given?.includes("://") ? given : given && `http://${given}`;
  if (!proxy || !/^https?:/i.test(proxy) || !URL.canParse(proxy)) return undefined;
  const listed = read("NO_PROXY")?.toLowerCase() ?? "";
  const exempt = ["localhost", "127.0.0.0/8", "::1", ...(listed.match(/[^\s,]+/g) ?? [])];
  return exempt.some((entry) => matchesNoProxy(entry, target)) ? undefined : proxy;
}

function matchesNoProxy(entry: string, { host, port }: Target): boolean {
  const address = bare(host);
  const [network = "", bits = ""] = entry.split("/");
  if (isIP(network) && /^\d+$/.test(bits) && Number(bits) <= (isIP(network) === 4 ? 32 : 128)) {
    const range = new BlockList();
    range.addSubnet(network, Number(bits), getAddressFamily(network));
    return isIP(address) !== 0 && range.check(address, getAddressFamily(address));
  }
  const name = entry.replace(/^\*?\./, "");
  return entry === "*" || [host, address, `${host}:${port}`].some((each) => each === name || each.endsWith(`.${name}`));
}
