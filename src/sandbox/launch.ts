import type { Launch, Sandbox, SandboxProcess } from "./sandbox.js";

/** Starts a process in a sandbox. Each kind is loaded on demand, so that a supervisor starts quickly. */
export async function launch(sandbox: Sandbox, what: Launch): Promise<SandboxProcess> {
  switch (sandbox.kind) {
    case "docker":
      return (await import("./docker/launch.js")).launchDocker(sandbox, what);
    case "bwrap":
      return (await import("./bwrap/launch.js")).launchBwrap(sandbox, what);
  }
}
