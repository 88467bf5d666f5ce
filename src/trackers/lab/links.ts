import type { LookupAddress, lookup } from "node:dns";
import { lookup as resolve } from "node:dns/promises";
import { get as http, type IncomingMessage } from "node:http";
import { get as https } from "node:https";
import { bare, isPrivateAddress, pinLookup } from "../../host/addresses.js";
import { type Allowlist, decideAdmission, toTarget } from "../../lib/allowlist.js";
import { getErrorCode } from "../../lib/errors.js";

const MAX_FETCHED = 20;
const MAX_REDIRECTS = 5;
const TIMEOUT_MS = 10_000;

interface LinkRules {
  /** The forge's origin, which is fetched even if its address is private. */
  forge: string;
  /** The status of a page of our own repository, which may be private. Undefined for any other link. */
  fetchOwnPage(url: URL): Promise<number | undefined>;
  /** The allowlist of the agent's sandbox. A URL can carry data out, so the host fetches only what the agent could. */
  reach?: Allowlist | undefined;
  isPrivate?: (address: string) => boolean;
}

/** Fetches each link, and returns a line for it with the result. */
export function checkLinks(links: readonly string[], rules: LinkRules): Promise<string[]> {
  return Promise.all(
    links.map(async (link, index) => {
      const verdict =
        index < MAX_FETCHED ? await checkLink(link, rules) : `unchecked: only ${MAX_FETCHED} links are fetched`;
      return `link: ${link} (${verdict})`;
    }),
  );
}

async function checkLink(link: string, rules: LinkRules): Promise<string> {
  const { forge, fetchOwnPage, reach, isPrivate = isPrivateAddress } = rules;
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    let url = new URL(link);
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const unchecked = (what: string) => `unchecked: ${hops > 0 ? "it redirects to " : ""}${what}`;
      if (!/^https?:$/.test(url.protocol)) return unchecked("an address that is not http(s)");
      if (url.username || url.password) return unchecked("an address with a login");
      const own = await fetchOwnPage(url);
      if (own !== undefined) return describeStatus(own);
      const onForge = url.origin === forge;
      if (onForge && hops > 0 && url.pathname.endsWith("/user/login")) return unchecked("a login page");
      if (!onForge && reach && decideAdmission(reach, toTarget(url)) === "refused")
        return unchecked("a host outside the network allowlist");
      const addresses = onForge ? undefined : await resolve(bare(url.hostname), { all: true });
      if (addresses?.some(({ address }) => isPrivate(address))) return unchecked("a private address");
      const { statusCode: status = 0, headers } = await fetchHeaders(url, addresses, signal);
      if (onForge && status === 404) return unchecked("a page that is missing or private");
      if (status < 300 || status >= 400 || !headers.location) return describeStatus(status);
      url = new URL(headers.location, url);
    }
    return "broken: too many redirects";
  } catch (error) {
    return `unchecked: no answer, ${signal.aborted ? `in ${TIMEOUT_MS / 1000} s` : (getErrorCode(error) ?? "not a valid address")}`;
  }
}

function describeStatus(status: number): string {
  if (status >= 200 && status < 300) return `works: HTTP ${status}`;
  return `${[401, 403, 407, 429].includes(status) ? "unchecked" : "broken"}: HTTP ${status}`;
}

/** Fetches a URL's headers. It sends a GET, since many servers refuse HEAD, and does not read the body. */
function fetchHeaders(url: URL, addresses: LookupAddress[] | undefined, signal: AbortSignal): Promise<IncomingMessage> {
  const options = { signal, agent: false, headers: { "user-agent": "story-develop", accept: "*/*" } };
  const route: { lookup?: typeof lookup } = addresses ? { lookup: pinLookup(addresses) } : {};
  return new Promise((done, fail) => {
    (url.protocol === "https:" ? https : http)(url, { ...options, ...route }, (response) => {
      done(response);
      response.destroy();
    }).on("error", fail);
  });
}
