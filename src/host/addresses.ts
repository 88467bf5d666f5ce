import type { LookupAddress, lookup } from "node:dns";
import { BlockList, isIP } from "node:net";
import { networkInterfaces } from "node:os";

const PRIVATE_IPV4 = [
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  "169.254.0.0/16",
  "172.16.0.0/12",
  "192.168.0.0/16",
  "224.0.0.0/3",
];
const PRIVATE_IPV6 = ["::/127", "64:ff9b:1::/48", "fc00::/7", "fec0::/10", "fe80::/10", "ff00::/8"];

/** Removes the brackets that an IPv6 address has in a URL. */
export const bare = (host: string) => host.replace(/^\[|\]$/g, "");

export const getAddressFamily = (address: string) => (isIP(address) === 6 ? "ipv6" : "ipv4");

/**
 * Whether an address belongs to this host or a private network. An agent that reached Temporal there could send signals
 * as the operator.
 */
export function isPrivateAddress(address: string): boolean {
  const closed = new BlockList();
  for (const [network = "", bits] of [...PRIVATE_IPV4, ...PRIVATE_IPV6].map((range) => range.split("/")))
    closed.addSubnet(network, Number(bits), getAddressFamily(network));
  for (const own of Object.values(networkInterfaces()).flat())
    if (own) closed.addAddress(own.address, getAddressFamily(own.address));
  return closed.check(address, getAddressFamily(address));
}

/**
 * Returns a DNS lookup that always gives the addresses that were checked, so that a name cannot be rebound afterwards.
 */
export function pinLookup(addresses: LookupAddress[]): typeof lookup {
  const answer = (_name: string, options: { all?: boolean }, done: (error: null, ...result: unknown[]) => void) =>
    options.all ? done(null, addresses) : done(null, addresses[0]?.address, addresses[0]?.family);
  return answer as typeof lookup;
}
