import Docker from "dockerode";

export function dockerClient(endpoint: string, timeout?: number): Docker {
  if (endpoint.startsWith("unix://")) return new Docker({ socketPath: endpoint.slice("unix://".length), timeout });
  const url = new URL(endpoint);
  if (url.protocol !== "tcp:")
    throw new Error("a sandbox mounts this host's folders, so the engine must be a local unix:// or tcp:// one");
  return new Docker({ protocol: "http", host: url.hostname, port: url.port || 2375, timeout });
}
