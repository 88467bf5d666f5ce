// Stands between the product and a real Docker engine, answers builds itself, and notes what each attach was sent.
import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";

export async function dockerProxy(path, dockerHost, build) {
  const socketPath = dockerHost.slice("unix://".length);
  const proxy = { host: `unix://${path}`, builds: 0, attachBodies: [] };
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    if (/\/build\?/.test(url)) {
      proxy.builds++;
      await buffer(incoming);
      return build(response);
    }
    const outgoing = request({ socketPath, method, path: url, headers, agent: false }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      pipeline(answer, response, () => {});
    });
    pipeline(incoming, outgoing, () => {});
  });
  server.on("upgrade", ({ method, url, headers }, socket, head) => {
    proxy.attachBodies.push(headers["transfer-encoding"] ?? Number(headers["content-length"] ?? 0));
    const engine = connect({ path: socketPath, allowHalfOpen: true });
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    engine.write(`${method} ${url} HTTP/1.1\r\n${lines.join("")}\r\n${head}`);
    pipeline(socket, engine, socket, () => {});
  });
  await once(server.listen(path), "listening");
  return Object.assign(proxy, {
    close() {
      server.closeAllConnections();
      server.close();
    },
  });
}
