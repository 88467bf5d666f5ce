import { mkdir, mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { removeTree } from "../host/trees.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import { suggestBwrapFix } from "./bwrap/availability.js";
import { launch } from "./launch.js";
import type { Sandbox } from "./sandbox.js";

/**
 * Checks, before anything is paid for, that the sandbox starts and that these programs run in it. Returns their
 * versions.
 */
export async function probeSandbox(
  sandbox: Sandbox,
  programs: string[],
  scratchParent: string,
  namePrefix = "story-develop-",
): Promise<Record<string, string>> {
  const scratch = await mkdtemp(join(scratchParent, "probe-"));
  const hint =
    sandbox.kind === "bwrap"
      ? "Install it on the host and put it on PATH."
      : 'Use an image that has it; "story-develop build-image" builds one.';
  try {
    const workspace = join(scratch, "workspace");
    await mkdir(workspace);
    const script =
      'set -f; for name; do said=$(HOME=/tmp "$name" --version 2>/dev/null) && echo "$name:" $said & done; wait; echo ready';
    const probe = await launch(sandbox, {
      name: namePrefix + scratch.slice(-12),
      systemDir: join(scratch, "system"),
      mounts: [{ source: workspace, target: INSIDE.workspace, writable: false }],
      argv: ["/bin/sh", "-c", script, "probe", ...programs],
    });
    const [output, errors] = await Promise.all([text(probe.stdout), text(probe.stderr), probe.exited]);
    probe.stdin.destroy();
    const lines = output.split("\n").filter(Boolean);
    if (lines.pop() !== "ready") throw new Error(errors.trim());
    const versions = Object.fromEntries(
      lines.map((line) => [line.split(":")[0], /\d+(?:\.\d+)+/.exec(line)?.[0] ?? "unknown"]),
    );
    const missing = programs.filter((name) => !(name in versions));
    if (missing.length > 0)
      throw new InputError(`${missing.sort().join(" and ")} cannot run in the ${sandbox.kind} sandbox. ${hint}`);
    return versions;
  } catch (error) {
    if (error instanceof InputError) throw error;
    const fix =
      sandbox.kind === "bwrap"
        ? suggestBwrapFix(getErrorMessage(error))
        : "Check the image, and that the engine can mount the state directory.";
    throw new InputError(`The ${sandbox.kind} sandbox does not start: ${getErrorMessage(error)}. ${fix}`);
  } finally {
    await removeTree(scratch);
  }
}
