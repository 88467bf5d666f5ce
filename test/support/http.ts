import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";

/** An HTTP server on a free loopback port. The handler gets the request's whole body. With a key and a certificate it speaks HTTPS. */
export async function serve(handler, identity = undefined) {
  const server = (identity ? createSecureServer : createServer)({ ...identity }, async (request, response) => {
    try {
      await handler(request, response, await buffer(request));
    } catch (error) {
      console.error(error);
      response.destroy();
    }
  });
  // Tests block their event loop, and an idle connection would then be closed just as a request is sent on it.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  return {
    port,
    url: `${identity ? "https" : "http"}://127.0.0.1:${port}`,
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

/** A company's HTTPS proxy, which takes a connection for any of `hosts` to one loopback server and refuses the rest. */
export async function tunnelTo(server, hosts) {
  const proxy = createServer().on("connect", ({ url }, socket) => {
    socket.on("error", () => {});
    if (!hosts.includes(url.split(":")[0])) return socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, connect(server.port, "127.0.0.1"), socket, () => {});
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${proxy.address().port}`, close: () => void proxy.close() };
}

export function sendJson(response, status, body, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

/** It is below the range that the system hands out, so no other test's socket is given it before its server starts. */
export async function freePort() {
  const port = randomInt(15_000, 32_768);
  const server = createServer().listen(port, "127.0.0.1");
  const isFree = await once(server, "listening").catch(() => false);
  await new Promise((resolve) => server.close(resolve));
  return isFree ? port : freePort();
}

/** Polls until `probe` gives something truthy. The deadline only keeps a broken test from hanging. */
export async function eventually(probe, what = "a condition") {
  const deadline = Date.now() + Number(process.env.TEST_PATIENCE_MS ?? 400_000);
  while (Date.now() < deadline) {
    const began = Date.now();
    const value = await Promise.resolve()
      .then(probe)
      .catch(() => undefined);
    if (value) return value;
    // A probe that runs git blocks the event loop, which an in-process worker shares.
    await new Promise((resolve) => setTimeout(resolve, Math.min(Math.max(50, Date.now() - began), 2000)));
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** Forwards to a server. A request that `loses` picks is carried out, but its connection drops before the reply. */
export function lossyProxy(target, loses) {
  return serve(async (request, response, body) => {
    const { authorization, "content-type": type = "application/json" } = request.headers;
    const reply = await fetch(target + request.url, {
      method: request.method,
      headers: { authorization, "content-type": type },
      body: body.length > 0 ? body : undefined,
    });
    const text = await reply.text();
    if (loses(request, reply)) response.destroy();
    else response.writeHead(reply.status, { "content-type": "application/json" }).end(text);
  });
}
