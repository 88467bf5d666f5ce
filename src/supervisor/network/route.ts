import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { type PrepareRequestFunctionResult, RequestError } from "proxy-chain";
import { bare, isPrivateAddress, pinLookup } from "../../host/addresses.js";
import { findCompanyProxy } from "../../host/company-proxy.js";
import { type Allowlist, decideAdmission, type Target, toTarget } from "../../lib/allowlist.js";
import type { Network } from "../job.js";

export function addRegistriesToAllowlist({
  open,
  allow,
  registries,
}: Pick<Network, "open" | "allow" | "registries">): Allowlist {
  const mirrors = registries.map(({ url }) => toTarget(new URL(url))).map(({ host, port }) => `${host}:${port}`);
  return { open, allow: [...allow, ...mirrors] };
}

/**
 * Returns how to reach a target, or undefined if it is closed. A name that is not allowed is never looked up, because a
 * DNS query could carry data out.
 */
export async function findRoute(
  target: Target,
  secure: boolean,
  network: Pick<Network, "open" | "allow" | "registries" | "proxy">,
  resolve: (name: string) => Promise<LookupAddress[]> = (name) => lookup(name, { all: true }),
): Promise<PrepareRequestFunctionResult | undefined> {
  const admitted = decideAdmission(addRegistriesToAllowlist(network), target);
  if (admitted === "refused") return undefined;
  const upstreamProxyUrl = findCompanyProxy(network.proxy, target, secure);
  if (admitted === "anywhere") return { upstreamProxyUrl };
  const addresses = await resolve(bare(target.host)).catch(() => []);
  if (addresses.some(({ address }) => isPrivateAddress(address))) return undefined;
  // Behind a company's proxy, public names often do not resolve locally. A name without a dot is not public.
  if (upstreamProxyUrl) return addresses.length > 0 || target.host.includes(".") ? { upstreamProxyUrl } : undefined;
  if (addresses.length === 0) throw new RequestError(`${target.host} has no address.`, 502);
  return { dnsLookup: pinLookup(addresses) };
}
