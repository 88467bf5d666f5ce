import type { Server } from "node:http";
import { connect } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { formatEntry, isLocalhost, listLocalTargets, MAX_BLOCKED, type Target, toTarget } from "../../lib/allowlist.js";
import { redact } from "../../lib/secrets.js";
import { isBrokered } from "../../registries/registry.js";
import { MODEL_PORT, PROXY_PORT } from "../../sandbox/sandbox.js";
import type { Meter } from "../../spend/meter.js";
import type { SandboxJob } from "../job.js";
import type { Identity } from "./authority.js";
import type { RegistryBroker } from "./registry-broker.js";
import type { Upstream } from "./upstream.js";

const LAST_RESPONSES_MS = 3000;

/**
 * Creates a value on first use. Most checks use no network, and loading that code takes longer than starting a sandbox.
 */
function lazily<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () => {
    made ??= make();
    return made;
  };
}

/** Everything that a sandbox can reach: its model, the proxy, and the allowed services on the host's loopback. */
export class Egress {
  /** The hosts that were refused. */
  readonly blocked = new Set<string>();
  /** The model of the first request that succeeded. */
  answeredBy: string | undefined;
  /** Set for a turn, once its broker has loaded. */
  meter: Meter | undefined;
  private readonly local: Target[];

  constructor(private readonly job: Pick<SandboxJob, "network" | "secrets">) {
    const { allow, registries, model } = job.network;
    const mirrors = registries.map(({ url }) => toTarget(new URL(url))).filter(({ host }) => isLocalhost(host));
    this.local = [...listLocalTargets(allow), ...mirrors];
    if (model) this.model().catch(() => {});
  }

  /** The ports on the sandbox's loopback that the relay forwards here. */
  get ports(): number[] {
    const model = this.job.network.model ? [MODEL_PORT] : [];
    return [...new Set([PROXY_PORT, ...model, ...this.local.map(({ port }) => port)])];
  }

  /** The certificate authorities that the sandbox must trust in addition to its own. */
  async certificates(): Promise<string[]> {
    return [...this.job.network.certificates, (await this.identity())?.authority ?? []].flat();
  }

  /** Accepts a connection to a port. The relay runs inside the sandbox, so the port that it names is untrusted. */
  async accept(port: number, socket: Duplex): Promise<void> {
    const target = this.local.find((each) => each.port === port);
    const server = port === PROXY_PORT ? this.proxy() : port === MODEL_PORT ? this.model() : this.mirror(target);
    if ((await server)?.emit("connection", socket)) return;
    if (!target) return void socket.destroy();
    const service = connect({ ...target, allowHalfOpen: true, noDelay: true });
    pipeline(socket, service, () => {});
    pipeline(service, socket, () => {});
  }

  /** Call this once the sandbox has ended. A response that is still arriving gets a moment to report its usage. */
  async close(): Promise<void> {
    const deadline = Date.now() + LAST_RESPONSES_MS;
    while (this.meter?.responsesInFlight && Date.now() < deadline) await sleep(50);
    this.meter?.close();
  }

  private async mirror(target: Target | undefined): Promise<Server | undefined> {
    const registries = target && (await this.registries());
    const origin = target && registries?.findOrigin(target);
    return origin ? registries?.getServer(origin) : undefined;
  }

  private readonly upstream = lazily<Upstream>(
    async () => new (await import("./upstream.js")).Upstream(this.job.network),
  );

  private readonly model = lazily<Server | undefined>(async () => {
    const { model } = this.job.network;
    if (!model) return undefined;
    const [{ createModelBroker }, { Meter }] = await Promise.all([
      import("./model-broker.js"),
      import("../../spend/meter.js"),
    ]);
    this.meter = new Meter(model.meter);
    return createModelBroker(model, this.meter, await this.upstream(), this.job.secrets, (name) => {
      this.answeredBy ??= name;
    });
  });

  private readonly identity = lazily<Identity | undefined>(async () => {
    const hosts = this.job.network.registries.flatMap((registry) =>
      isBrokered(registry) && registry.url.startsWith("https:") ? new URL(registry.url).hostname : [],
    );
    return hosts.length === 0 ? undefined : (await import("./authority.js")).createIdentity([...new Set(hosts)]);
  });

  private readonly registries = lazily<RegistryBroker>(async () => {
    const { RegistryBroker } = await import("./registry-broker.js");
    return new RegistryBroker(this.job.network, await this.upstream(), this.job.secrets, await this.identity());
  });

  private readonly proxy = lazily<Server>(async () =>
    (await import("./proxy.js")).createProxyServer(this.job.network, await this.registries(), (target) => {
      // The host name has been lowercased, and so has any secret in it.
      const secrets = this.job.secrets.map((secret) => secret.toLowerCase());
      if (this.blocked.size < MAX_BLOCKED) this.blocked.add(redact(formatEntry(target), secrets));
    }),
  );
}
