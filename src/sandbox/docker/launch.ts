import { execFile } from "node:child_process";
import { mkdir, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { Container } from "dockerode";
import { INSIDE } from "../../lib/sandbox-paths.js";
import { getSandboxUser, writeIdentityFiles } from "../identity.js";
import {
  type DockerSandbox,
  describeTooManyProcesses,
  getKernelProcessLimit,
  HOST_PROGRAMS_DIR,
  type Launch,
  type Limits,
  type Mount,
  type SandboxProcess,
} from "../sandbox.js";
import { attach } from "./attach.js";
import { createDockerClient } from "./client.js";

const MB = 1024 ** 2;
/** Docker's 64 MB crashes browsers under test. */
const SHM_BYTES = 1024 * MB;
const STATS_MS = 3000;
const SCRATCH = "rw,exec,nosuid,mode=1777";

export async function launchDocker(
  sandbox: DockerSandbox,
  { name, systemDir, mounts, argv, limits }: Launch,
): Promise<SandboxProcess> {
  const docker = createDockerClient(sandbox.endpoint);
  // A rootless engine maps the container's root to the host's user, and no other id can write the mounts.
  const user = sandbox.rootless ? { uid: 0, gid: 0 } : getSandboxUser();
  const writable = mounts.filter((mount) => mount.writable).map(({ source }) => source);
  if (process.getuid?.() === 0 && writable.length > 0) {
    await promisify(execFile)("chown", ["-hR", "--from=0", `${user.uid}:${user.gid}`, ...writable]);
  }

  const programMounts = await mountHostPrograms(sandbox, systemDir);

  // A container left by a killed supervisor would hold the name, and might still be writing.
  const remove = (id: string) =>
    docker
      .getContainer(id)
      .remove({ force: true })
      .catch(() => {});
  await remove(name);
  const container = await docker.createContainer({
    name,
    Image: sandbox.image,
    // The relay needs a newer Node than the image may have.
    Entrypoint: sandbox.mountedPrograms && argv[0] === "node" ? [`${HOST_PROGRAMS_DIR}/node`, ...argv.slice(1)] : argv,
    Env: Object.entries(sandbox.env).map(([variable, value]) => `${variable}=${value}`),
    Cmd: [],
    User: `${user.uid}:${user.gid}`,
    WorkingDir: INSIDE.workspace,
    Hostname: "sandbox",
    Labels: { "story-develop": "sandbox" },
    Healthcheck: { Test: ["NONE"] },
    // This is in addition to `NetworkMode`. It stops the engine from setting up an empty network, which is most of a
    // start's time.
    NetworkDisabled: true,
    OpenStdin: true,
    StdinOnce: true,
    AttachStdin: true,
    AttachStdout: true,
    AttachStderr: true,
    HostConfig: {
      NetworkMode: "none",
      ReadonlyRootfs: true,
      CapDrop: ["ALL"],
      SecurityOpt: ["no-new-privileges"],
      Init: true,
      ...(limits && {
        Memory: limits.memoryMb * MB,
        MemorySwap: limits.memoryMb * MB,
        PidsLimit: getKernelProcessLimit(limits),
      }),
      AutoRemove: true,
      ShmSize: SHM_BYTES,
      Tmpfs: { "/tmp": SCRATCH, "/var/tmp": SCRATCH },
      // The output carries the relay's traffic, including the prompt and `pass_env`, so it must not reach the engine's
      // logs.
      LogConfig: { Type: "none", Config: {} },
      Mounts: [...(await writeIdentityFiles(systemDir, user)), ...programMounts, ...mounts].map(
        ({ source, target, writable }) => ({
          Type: "bind",
          Source: source,
          Target: target,
          ReadOnly: !writable,
        }),
      ),
    },
  });

  try {
    const stream = await attach(sandbox.endpoint, container.id);
    const [stdout, stderr] = [new PassThrough(), new PassThrough()];
    docker.modem.demuxStream(stream, stdout, stderr);
    stream.on("error", () => {});
    for (const event of ["end", "close"]) stream.once(event, () => [stdout.end(), stderr.end()]);
    const exited = container.wait({ condition: "next-exit" }).then(
      ({ StatusCode }: { StatusCode: number }) => StatusCode,
      () => ENGINE_LOST,
    );
    await container.start();
    return {
      stdin: stream as unknown as SandboxProcess["stdin"],
      stdout,
      stderr,
      exited,
      overLimit: limits ? watchProcesses(container, limits, exited) : new Promise(() => {}),
      async kill() {
        // The engine removes the container afterwards. That is slower, so we do not wait for it.
        await container.kill().catch(() => remove(container.id));
        await exited;
      },
    };
  } catch (error) {
    await remove(container.id);
    throw error;
  }
}

/**
 * Resolves with a description once a container has too many processes. The kernel only refuses new ones, and would let
 * it keep trying.
 */
async function watchProcesses(container: Container, limits: Limits, exited: Promise<unknown>): Promise<string> {
  const hasExited = exited.then(() => true);
  while (!(await Promise.race([hasExited, sleep(STATS_MS, false, { ref: false })]))) {
    const stats = await container.stats({ stream: false, "one-shot": true }).catch(() => undefined);
    if ((stats?.pids_stats?.current ?? 0) > limits.processes) return describeTooManyProcesses(limits);
  }
  return new Promise(() => {});
}

async function mountHostPrograms({ mountedPrograms }: DockerSandbox, systemDir: string): Promise<Mount[]> {
  if (!mountedPrograms) return [];
  const bin = join(systemDir, "bin");
  await rm(bin, { recursive: true, force: true });
  await mkdir(bin, { recursive: true });
  // Mounting them at their host paths would hide the image's own programs.
  const inside = (path: string) => join("/story/host", path);
  for (const [name, path] of Object.entries(mountedPrograms.links)) await symlink(inside(path), join(bin, name));
  return mountedPrograms.mounts.map((path) => ({ source: path, target: inside(path), writable: false }));
}

/** What `docker run` exits with when the engine fails. */
const ENGINE_LOST = 125;
