import which from "which";
import { type Environment, listPathFolders } from "../lib/environment.js";

export async function findProgram(name: string, env: Environment): Promise<string | undefined> {
  const path = listPathFolders(env).join(":");
  return (path && (await which(name, { path, nothrow: true }))) || undefined;
}
