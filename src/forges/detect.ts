import { execa } from "execa";
import { basicEnvironment, type Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { toGiteaSite } from "./gitea/site.js";
import type { ForgeRef } from "./rules/ref.js";

interface Remote {
  ssh: boolean;
  hostname: string;
  port: string;
  owner: string;
  repo: string;
}

/** A forge that this environment knows, and the hosts whose repositories are on it. */
interface Site {
  kind: ForgeRef["kind"];
  apiUrl: string;
  hostnames: string[];
  port: string;
}

const GITHUB_HOSTS = ["github.com", "www.github.com", "ssh.github.com"];
const PUBLIC_GITEAS = ["gitea.com", "codeberg.org"];

/** The forge behind a remote, from its URLs. Undefined for a host that nothing identifies as one. */
export async function detectForge(urls: readonly string[], env: Environment): Promise<ForgeRef | undefined> {
  const sites = knownSites(env);
  for (const remote of urls.flatMap((url) => parseRemote(url) ?? [])) {
    const on = (hostname: string) => sites.filter((site) => site.hostnames.includes(canonical(hostname)));
    let matches = on(remote.hostname);
    if (matches.length === 0 && remote.ssh) matches = on(await sshHostname(remote.hostname, env));
    const site = matches.find(({ port }) => port === remote.port) ?? matches[0];
    if (site) return { kind: site.kind, apiUrl: site.apiUrl, owner: remote.owner, repo: remote.repo };
  }
  return undefined;
}

function knownSites(env: Environment): Site[] {
  const sites: Site[] = [];
  if (env.GITEA_URL) {
    const { href, hostname, port } = webUrl("GITEA_URL", env.GITEA_URL);
    sites.push({
      kind: "gitea",
      apiUrl: `${toGiteaSite(href)}/api/v1`,
      hostnames: [canonical(hostname)],
      port,
    });
  }
  const { href, hostname, port } = webUrl("GITHUB_API_URL", env.GITHUB_API_URL || "https://api.github.com");
  sites.push({
    kind: "github",
    apiUrl: href.replace(/\/+$/, ""),
    hostnames: [...GITHUB_HOSTS, canonical(hostname).replace(/^api\./, "")],
    port,
  });
  return [
    ...sites,
    ...PUBLIC_GITEAS.map(
      (host): Site => ({ kind: "gitea", apiUrl: `https://${host}/api/v1`, hostnames: [host], port: "" }),
    ),
  ];
}

function webUrl(name: string, value: string): URL {
  if (/^https?:\/\//i.test(value.trim()) && URL.canParse(value)) return new URL(value);
  throw new InputError(`${name} is "${value}". Set it to an http:// or https:// address.`);
}

export function canonical(hostname: string): string {
  return /^(?:127\.0\.0\.1|\[::1\])$/.test(hostname) ? "localhost" : hostname.toLowerCase();
}

export function isIssueInRepo(issue: { hostname: string; repo: string }, { apiUrl, owner, repo }: ForgeRef): boolean {
  const site = (hostname: string) => canonical(hostname).replace(/^(?:api|www)\./, "");
  return (
    site(issue.hostname) === site(new URL(apiUrl).hostname) &&
    issue.repo.toLowerCase() === `${owner}/${repo}`.toLowerCase()
  );
}

function parseRemote(text: string): Remote | undefined {
  const scp = /^((?:[^@/:]+@)?[^/:]+):(?!\/\/)(.+)$/.exec(text);
  const spelled = scp ? `ssh://${scp[1]}/${scp[2]}` : text;
  if (!/^(?:https?|ssh|git|git\+ssh):\/\//.test(spelled) || !URL.canParse(spelled)) return undefined;
  const { protocol, hostname, port, pathname } = new URL(spelled);
  const [owner, repo] = pathname.split("/").filter(Boolean).slice(-2);
  return owner && repo
    ? { ssh: protocol.includes("ssh"), hostname, port, owner, repo: repo.replace(/\.git$/, "") }
    : undefined;
}

/** The real host behind an alias in the operator's ssh config. */
async function sshHostname(alias: string, env: Environment): Promise<string> {
  const { stdout } = await execa("ssh", ["-G", "--", alias], {
    env: basicEnvironment(env),
    extendEnv: false,
    reject: false,
    timeout: 5000,
  });
  return /^hostname (.+)$/m.exec(stdout ?? "")?.[1] ?? alias;
}
