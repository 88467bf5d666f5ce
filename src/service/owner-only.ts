import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { promisify } from "node:util";
import pRetry from "p-retry";

/** The kernel lists its sockets in chunks, and can skip one while others open and close. */
const LOOKUPS = 3;
const ESTABLISHED = "01";

/**
 * Listens on loopback, accepts only connections from this user or root, and returns the port. It uses the preferred
 * port if that is free, so that links and the `temporal` CLI's profiles keep working.
 */
export async function listenForOwner(preferred: number, onConnection: (socket: Socket) => void): Promise<number> {
  const server = createServer({ pauseOnConnect: true, noDelay: true }, async (socket) => {
    socket.on("error", () => {});
    if (await isFromOwner(socket).catch(() => false)) onConnection(socket);
    else socket.destroy();
  });
  try {
    // A server that has just been killed may hold the port for a moment more.
    await pRetry(() => once(server.listen(preferred, "127.0.0.1"), "listening"), {
      retries: 5,
      minTimeout: 100,
      factor: 1,
    });
    return (server.address() as AddressInfo).port;
  } catch (error) {
    if (preferred === 0) throw error;
    return listenForOwner(0, onConnection);
  }
}

/** A TCP connection does not say who made it, but the client's socket is on this host too, and has an owner. */
async function isFromOwner({ remoteAddress, remotePort, localPort }: Socket): Promise<boolean> {
  if (remoteAddress !== "127.0.0.1" || !remotePort || !localPort) return false;
  if (process.platform !== "linux") return isListedByLsof(remotePort, localPort);
  for (let lookup = 0; lookup < LOOKUPS; lookup++) {
    const uid = await findOwnerInProc(remotePort, localPort);
    if (uid !== undefined) return uid === process.getuid?.() || uid === 0;
  }
  return false;
}

async function findOwnerInProc(fromPort: number, toPort: number): Promise<number | undefined> {
  // An IPv6 socket can make an IPv4 connection, and gRPC's do.
  const tables = { "/proc/net/tcp": "0100007F", "/proc/net/tcp6": "0000000000000000FFFF00000100007F" };
  for (const [file, loopback] of Object.entries(tables)) {
    const address = (port: number) => `${loopback}:${port.toString(16).toUpperCase().padStart(4, "0")}`;
    const wanted = ` ${address(fromPort)} ${address(toPort)} ${ESTABLISHED} `;
    const lines = (await readFile(file, "utf8").catch(() => "")).split("\n");
    const row = lines.find((line) => line.includes(wanted)) ?? "";
    const [uid, , inode] = row.trim().split(/\s+/).slice(7);
    // A socket that its owner has closed is listed as root's, with no inode.
    if (uid && inode !== "0") return Number(uid);
  }
  return undefined;
}

export async function isListedByLsof(fromPort: number, toPort: number, lsof = "/usr/sbin/lsof"): Promise<boolean> {
  const args = ["-nPw", "-a", "-u", String(process.getuid?.()), `-iTCP:${fromPort}`, "-Fn"];
  // It exits 1 when it finds nothing.
  const { stdout } = await promisify(execFile)(lsof, args).catch(() => ({ stdout: "" }));
  const connection = `n127.0.0.1:${fromPort}->127.0.0.1:${toPort}`;
  return stdout.split("\n").some((line) => line.replace(/\[::(?:ffff:)?(127\.0\.0\.1)\]/g, "$1") === connection);
}
