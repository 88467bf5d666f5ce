import { execFile } from "node:child_process";
import { PassThrough } from "node:stream";
import { promisify } from "node:util";
import { identityMounts, sandboxUser } from "../identity.js";
import { type DockerSandbox, INSIDE, type Launch, type SandboxProcess } from "../sandbox.js";
import { dockerClient } from "./client.js";

const MB = 1024 ** 2;
/** Docker's 64 MB crashes browsers under test. */
const SHM_BYTES = 1024 * MB;
const SCRATCH = "rw,exec,nosuid,mode=1777";

export async function launchDocker(
  sandbox: DockerSandbox,
  { name, systemDir, mounts, argv, limits }: Launch,
): Promise<SandboxProcess> {
  const docker = dockerClient(sandbox.endpoint);
  // A rootless engine maps the container's root to the host's user, and no other id can write the mounts.
  const user = sandbox.rootless ? { uid: 0, gid: 0 } : sandboxUser();
  const writable = mounts.filter((mount) => mount.writable).map(({ source }) => source);
  if (process.getuid?.() === 0 && writable.length > 0) {
    await promisify(execFile)("chown", ["-hR", "--from=0", `${user.uid}:${user.gid}`, ...writable]);
  }

  // One left by a killed keeper would hold the name, and might still be writing.
  const remove = (id: string) =>
    docker
      .getContainer(id)
      .remove({ force: true })
      .catch(() => {});
  await remove(name);
  const container = await docker.createContainer({
    name,
    Image: sandbox.image,
    Entrypoint: argv,
    Cmd: [],
    User: `${user.uid}:${user.gid}`,
    WorkingDir: INSIDE.workspace,
    Hostname: "sandbox",
    Labels: { "story-develop": "sandbox" },
    Healthcheck: { Test: ["NONE"] },
    // On top of the mode below. It spares the engine setting up a network that is empty, which is most of a start.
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
      ...(limits && { Memory: limits.memoryMb * MB, MemorySwap: limits.memoryMb * MB, PidsLimit: limits.processes }),
      AutoRemove: true,
      ShmSize: SHM_BYTES,
      Tmpfs: { "/tmp": SCRATCH, "/var/tmp": SCRATCH },
      // Its output carries the relay, the prompt and `pass_env` included, and must not reach the engine's logs.
      LogConfig: { Type: "none", Config: {} },
      Mounts: [...(await identityMounts(systemDir, user)), ...mounts].map(({ source, target, writable }) => ({
        Type: "bind",
        Source: source,
        Target: target,
        ReadOnly: !writable,
      })),
    },
  });

  try {
    const stream = await container.attach({ stream: true, hijack: true, stdin: true, stdout: true, stderr: true });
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
      overLimit: new Promise(() => {}),
      async kill() {
        // The engine removes it afterwards, which takes longer.
        await container.kill().catch(() => remove(container.id));
        await exited;
      },
    };
  } catch (error) {
    await remove(container.id);
    throw error;
  }
}

/** What `docker run` exits with when the engine fails. */
const ENGINE_LOST = 125;
