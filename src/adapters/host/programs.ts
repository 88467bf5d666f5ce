import { isAbsolute } from "node:path";
import which from "which";
import type { Environment } from "../../domain/environment.js";

/** The folders of PATH. Relative ones are dropped: they would point into whatever tree is the working directory. */
export function pathFolders(env: Environment): string[] {
  return [...new Set((env.PATH ?? "").split(":").filter(isAbsolute))];
}

export async function findProgram(name: string, env: Environment): Promise<string | undefined> {
  const path = pathFolders(env).join(":");
  return (path && (await which(name, { path, nothrow: true }))) || undefined;
}
