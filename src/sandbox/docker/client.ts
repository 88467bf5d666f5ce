import Docker from "dockerode";

export function parseEndpoint(endpoint: string): { socketPath: string } | { host: string; port: number } {
  if (endpoint.startsWith("unix://")) return { socketPath: endpoint.slice("unix://".length) };
  const url = new URL(endpoint);
  if (url.protocol !== "tcp:")
    throw new Error("a sandbox mounts this host's folders, so the engine must be a local unix:// or tcp:// one");
  return { host: url.hostname, port: Number(url.port || 2375) };
}

export function createDockerClient(endpoint: string, timeout?: number): Docker {
  return new Docker({ ...parseEndpoint(endpoint), protocol: "http", timeout });
}
