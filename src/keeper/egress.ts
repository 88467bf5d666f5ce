import { lookup } from "node:dns";
import { promisify } from "node:util";
import { RequestError, Server } from "proxy-chain";
import { isPrivateAddress, pinned } from "../adapters/host/addresses.js";

/** Starts the HTTP proxy behind a sandbox's relay, and returns its loopback port. */
export async function startProxy(allow: readonly string[]): Promise<number> {
  const proxy = new Server({
    host: "127.0.0.1",
    port: 0,
    async prepareRequestFunction({ hostname, port }) {
      if (allow.includes(hostname) || allow.includes(`${hostname}:${port}`)) return {};
      const addresses = await promisify(lookup)(hostname.replace(/^\[|\]$/g, ""), { all: true }).catch(() => {
        throw new RequestError(`${hostname} has no address.`, 502);
      });
      if (addresses.some(({ address }) => isPrivateAddress(address))) {
        throw new RequestError(
          `${hostname}:${port} is a private address, closed to sandboxes. The host's network_allow setting opens it.`,
          403,
        );
      }
      return { dnsLookup: pinned(addresses) };
    },
  });
  await proxy.listen();
  return proxy.port;
}
