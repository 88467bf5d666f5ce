import { z } from "zod";
import { TOOLCHAIN_NAMES, type ToolchainName } from "./tools.js";

/** A version of a tool that is installed on this host, and that a sandbox would not have by default. */
const installationSchema = z.object({
  /** The folder of its programs. */
  bin: z.string(),
  /** What `JAVA_HOME` and `GOROOT` name. */
  home: z.string(),
  /** The version manager or registry that it came from. */
  from: z.string(),
  /** The folder to mount, for one that is in the state directory. */
  mount: z.string().optional(),
});
export type Installation = z.infer<typeof installationSchema>;

/** The tools that a run's sandboxes have on this host. */
export const toolchainSchema = z.array(
  z.object({ tool: z.enum(TOOLCHAIN_NAMES), version: z.string(), installation: installationSchema.optional() }),
);
export type Toolchain = z.infer<typeof toolchainSchema>;

export function findVersion(toolchain: Toolchain, name: ToolchainName): string | undefined {
  return toolchain.find(({ tool }) => tool === name)?.version;
}

/** The installations in PATH order. Later tools come first, so that Node's own npm does not hide a pinned one. */
export function listInstallations(toolchain: Toolchain): Installation[] {
  return toolchain.flatMap(({ installation }) => installation ?? []).reverse();
}

/** For the tools that look for a runtime elsewhere than on PATH. */
export function listToolchainVariables(toolchain: Toolchain): Record<string, string> {
  const variables: Record<string, string> = {};
  for (const { tool, version, installation } of toolchain) {
    if (installation && tool === "java") variables.JAVA_HOME = installation.home;
    if (installation && tool === "go") variables.GOROOT = installation.home;
    // Otherwise uv would try to download the exact version that `.python-version` names.
    if (tool === "python" && version && findVersion(toolchain, "uv")) variables.UV_PYTHON = version;
  }
  return variables;
}

export function describeToolchain(toolchain: Toolchain): string {
  return toolchain
    .map(({ tool, version, installation }) => `${tool} ${version}${installation ? ` (${installation.from})` : ""}`)
    .join(", ");
}
