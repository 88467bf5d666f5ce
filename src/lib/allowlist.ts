/** Where a sandbox asks to connect. */
export interface Target {
  /** In lower case; an IPv6 address is in brackets. */
  host: string;
  port: number;
}

const WEB_PORTS = [80, 443];
const HOST = /^(?:[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*|\[[0-9a-f:.]+\])$/;
const MAX_NAME = 253;

/** Undefined for an unusual spelling of a host, which two URL parsers might read differently. */
export function parseTarget(hostname: string, port: number): Target | undefined {
  const host = hostname.toLowerCase().replace(/\.$/, "");
  return host.length <= MAX_NAME && HOST.test(host) && port > 0 && port < 65_536 ? { host, port } : undefined;
}

export function toTarget({ hostname, port, protocol }: URL): Target {
  return { host: hostname, port: Number(port || (protocol === "https:" ? 443 : 80)) };
}

/** The allowlist entry that would allow a target. */
export function formatEntry({ host, port }: Target): string {
  return WEB_PORTS.includes(port) ? host : `${host}:${port}`;
}

function splitEntry(entry: string): { host: string; ports: number[] } {
  const [, host = "", port] = /^(.*?)(?::(\d+))?$/s.exec(entry) ?? [];
  return { host, ports: port ? [Number(port)] : WEB_PORTS };
}

/** Normalises an allowlist entry, which may be written as a URL, to `host`, `host:port` or `*.domain`. */
export function normaliseEntry(written: string): string | undefined {
  const entry = written.replace(/^https?:\/\/([^/@]+)(?:\/\S*)?$/i, "$1").toLowerCase();
  const { host, ports } = splitEntry(entry);
  const name = host.replace(/^\*\.(?=[^.]+\.)/, "");
  return ports.every((port) => parseTarget(name, port)?.host === name) ? entry : undefined;
}

export interface Allowlist {
  /** Every public host is allowed. */
  open: boolean;
  allow: readonly string[];
}

/**
 * Whether a target is allowed. Only a host that is listed by name may have a private address, because anyone may be
 * able to point a name under a wildcard at one.
 */
export function decideAdmission(
  { open, allow }: Allowlist,
  { host, port }: Target,
): "anywhere" | "if public" | "refused" {
  const names = allow.map(splitEntry).flatMap((entry) => (entry.ports.includes(port) ? entry.host : []));
  if (names.some((name) => name === host || (isLocalhost(name) && isLocalhost(host)))) return "anywhere";
  return open || names.some((name) => name.startsWith("*.") && host.endsWith(name.slice(1))) ? "if public" : "refused";
}

/** Whether a sandbox would take this name for its own loopback, and so bypass the proxy. */
export function isLocalhost(host: string): boolean {
  return host === "localhost" || host === "127.0.0.1";
}

/** The allowed ports on the host's loopback. Each is forwarded from the same port on the sandbox's loopback. */
export function listLocalTargets(allow: readonly string[]): Target[] {
  return allow
    .map(splitEntry)
    .flatMap(({ host, ports }) => (isLocalhost(host) ? ports.map((port) => ({ host, port })) : []));
}

/** How many refused hosts are recorded, for a job and for a run. */
export const MAX_BLOCKED = 50;

export function describeBlocked(hosts: readonly string[]): string {
  return `Blocked by the network allowlist: ${hosts.join(", ")}. To allow one, add it to develop_network_allow in the project's settings, or pass --allow-host.`;
}
