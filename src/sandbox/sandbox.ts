import type { Readable, Writable } from "node:stream";
import { INSIDE } from "../lib/sandbox-paths.js";

/** Holds links to the host's programs that are mounted into an image. It is last on PATH. */
export const HOST_PROGRAMS_DIR = `${INSIDE.system}/bin`;

/** Ports on the sandbox's own loopback, below the kernel's range of ephemeral ports. */
export const PROXY_PORT = 28_128;
export const MODEL_PORT = 28_129;

export interface Mount {
  source: string;
  target: string;
  writable: boolean;
}

export interface Limits {
  /** The total for all its processes, including their files in `/tmp`. */
  memoryMb: number;
  /** Threads count too. */
  processes: number;
}

/** The kernel's limit is a little above ours, so that we can see a sandbox exceed ours and end it. */
export function getKernelProcessLimit({ processes }: Limits): number {
  return processes + 32;
}

export function describeTooManyProcesses({ processes }: Limits): string {
  return `it ran more than ${processes} processes and threads (develop_process_limit)`;
}

export interface Launch {
  /** Unique among this host's sandboxes. */
  name: string;
  /** A host folder for the sandbox's own files, mounted read-only at `INSIDE.system`. */
  systemDir: string;
  mounts: Mount[];
  argv: string[];
  limits?: Limits;
}

export interface SandboxProcess {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** The exit code, once nothing in the sandbox is running any more. */
  exited: Promise<number>;
  /** Resolves with a description when the sandbox exceeds a limit that the kernel does not enforce by ending it. */
  overLimit: Promise<string>;
  kill(): Promise<void>;
}

/**
 * A place to run untrusted programs: no network, no capabilities, not root, and no view of the host but a toolchain and
 * the given mounts. `/tmp` is private and writable. It is plain data, because the supervisor is handed it as JSON.
 */
export type Sandbox = DockerSandbox | BwrapSandbox;

export interface DockerSandbox {
  kind: "docker";
  endpoint: string;
  image: string;
  rootless: boolean;
  /** The host's programs that are mounted into the image, by name, and the paths to mount for them. */
  mountedPrograms?: { links: Record<string, string>; mounts: string[] };
  env: Record<string, string>;
}

export interface BwrapSandbox {
  kind: "bwrap";
  program: string;
  /** Host paths outside the system folders, mounted read-only where they are. */
  toolchain: string[];
  /** Folders and files within the toolchain or the system folders that appear empty. */
  masked: { folders: string[]; files: string[] };
  /** Programs that come first on PATH, by name. */
  links: Record<string, string>;
  env: Record<string, string>;
}
