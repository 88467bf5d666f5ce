import { type IncomingMessage, request } from "node:http";
import type { Duplex } from "node:stream";
import { parseEndpoint } from "./client.js";

/**
 * Connects to a container's stdin and output. dockerode's own `attach` also sends its options as the request's body,
 * which Podman and Docker Desktop pass on to the container's stdin.
 */
export function attach(endpoint: string, id: string): Promise<Duplex> {
  return new Promise((resolve, reject) => {
    request({
      ...parseEndpoint(endpoint),
      method: "POST",
      path: `/containers/${id}/attach?stream=true&stdin=true&stdout=true&stderr=true`,
      headers: { connection: "Upgrade", upgrade: "tcp", "content-length": 0 },
    })
      .on("upgrade", (_answer, socket, head) => {
        if (head.length > 0) socket.unshift(head);
        resolve(socket);
      })
      .on("response", (answer: IncomingMessage) => {
        answer.destroy();
        reject(new Error(`attaching to the container failed with HTTP ${answer.statusCode}`));
      })
      .on("error", reject)
      .end();
  });
}
