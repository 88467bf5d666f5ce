import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdir, readFile, readlink, writeFile } from "node:fs/promises";
import { constants } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { identify, terminate } from "../../host/processes.js";
import { INSIDE } from "../../lib/sandbox-paths.js";
import { getSandboxUser, writeIdentityFiles } from "../identity.js";
import type { BwrapSandbox, Launch, SandboxProcess } from "../sandbox.js";
import { buildProcessLimitPrefix, watchUsage } from "./limits.js";

export const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];

/** The parts of /etc that toolchains need. The rest may hold secrets, and /etc/profile would reset PATH. */
const ETC =
  /^(?:alternatives|ld\.so\..*|ld-musl.*|localtime|timezone|os-release|debian_version|nsswitch\.conf|protocols|services|mime\.types|fonts|ca-certificates|crypto-policies|java.*|python.*|perl|groovy|gradle|locale\.alias|magic|papersize)$/;
const ETC_CERTIFICATES = [
  "ssl/certs",
  "ssl/cert.pem",
  "ssl/openssl.cnf",
  "pki/ca-trust",
  "pki/tls/certs",
  "pki/tls/cert.pem",
  "pki/tls/openssl.cnf",
];

/** The files that are mounted over login files. Maven refuses to start if its settings are not XML. */
const EMPTY_FILES = { empty: "", "empty.xml": "<settings/>\n" };
const chooseEmptyFile = (path: string) => (path.endsWith(".xml") ? "empty.xml" : "empty");

const LINKS = "/story/bin";
/** This variable puts a sandbox's name on bwrap's command line, where `killBwraps` can find it. */
const NAME = "STORY_SANDBOX";

export async function launchBwrap(
  sandbox: BwrapSandbox,
  { name, systemDir, mounts, argv, limits }: Launch,
): Promise<SandboxProcess> {
  const user = getSandboxUser();
  const etc = [...(await readdir("/etc")).filter((name) => ETC.test(name)), ...ETC_CERTIFICATES].map(
    (name) => `/etc/${name}`,
  );
  const args = [
    ...["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session"],
    ...["--cap-drop", "ALL"],
    ...["--hostname", "sandbox"],
    ...["--setenv", NAME, name],
    ...["--uid", String(user.uid), "--gid", String(user.gid), "--info-fd", "3"],
    ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"],
    // If the host user is root, the sandbox's user owns /proc/sys and could change the host's kernel settings.
    ...["--ro-bind", "/proc/sys", "/proc/sys"],
    ...(await Promise.all(SYSTEM_FOLDERS.map(mountSystemFolder))).flat(),
    ...sortOuterFirst([
      ...[...etc, ...sandbox.toolchain].map((path) => ({ path, args: ["--ro-bind-try", path, path] })),
      ...sandbox.masked.folders.map((path) => ({ path, args: ["--tmpfs", path] })),
    ]),
    ...sandbox.masked.files.flatMap((path) => ["--ro-bind", join(systemDir, chooseEmptyFile(path)), path]),
    ...Object.entries(sandbox.links).flatMap(([name, path]) => ["--symlink", path, `${LINKS}/${name}`]),
    ...[...(await writeIdentityFiles(systemDir, user)), ...mounts].flatMap(({ source, target, writable }) => [
      writable ? "--bind" : "--ro-bind",
      source,
      target,
    ]),
    ...[...sandbox.masked.folders, "/"].flatMap((path) => ["--remount-ro", path]),
    ...["--chdir", INSIDE.workspace, "--", ...(limits ? await buildProcessLimitPrefix(limits) : []), ...argv],
  ];
  for (const name of new Set(sandbox.masked.files.map(chooseEmptyFile)))
    await writeFile(join(systemDir, name), EMPTY_FILES[name]);
  const child = spawn(sandbox.program, args, {
    env: { ...sandbox.env, PATH: `${LINKS}:${sandbox.env.PATH}` },
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  const exited = new Promise<number>((resolve) => {
    child.on("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? "SIGKILL"]));
  });
  await once(child, "spawn");
  const initPid = text(child.stdio[3] as Readable).then((info) => Number(/"child-pid": *(\d+)/.exec(info)?.[1]));
  return {
    stdin: child.stdin,
    stdout: child.stdout,
    stderr: child.stderr,
    exited,
    overLimit: limits ? initPid.then((pid) => watchUsage(pid, limits, exited)) : new Promise(() => {}),
    async kill() {
      // Killing the sandbox's init makes the kernel end everything in it, and only then does bwrap exit.
      const pid = await initPid;
      try {
        if (child.exitCode === null && child.signalCode === null) process.kill(pid, "SIGKILL");
      } catch {
        child.kill("SIGKILL");
      }
      await exited;
    },
  };
}

/**
 * Kills leftover sandboxes by name. A sandbox normally dies with its parent, but if bwrap is killed just after it
 * starts, its child waits for it for ever.
 */
export async function killBwraps(names: RegExp): Promise<void> {
  for (const pid of (await readdir("/proc")).filter((each) => /^\d+$/.test(each))) {
    const [program = "", ...args] = (await readFile(`/proc/${pid}/cmdline`, "utf8").catch(() => "")).split("\0");
    const name = program.endsWith("bwrap") && args.includes(NAME) ? args[args.indexOf(NAME) + 1] : undefined;
    const id = name && names.test(name) && (await identify(Number(pid)));
    if (id) await terminate(id, 0);
  }
}

/**
 * Orders mounts from the outside in, because a tool may lie within a masked folder, and a masked folder within a tool.
 */
function sortOuterFirst(mounts: { path: string; args: string[] }[]): string[] {
  return mounts.sort((a, b) => a.path.length - b.path.length).flatMap(({ args }) => args);
}

/** On most systems /bin and /lib are links into /usr. */
async function mountSystemFolder(path: string): Promise<string[]> {
  const target = await readlink(path).catch(() => undefined);
  return target ? ["--symlink", target, path] : ["--ro-bind-try", path, path];
}
