import which from "which";
import { type Environment, pathFolders } from "../lib/environment.js";

export async function findProgram(name: string, env: Environment): Promise<string | undefined> {
  const path = pathFolders(env).join(":");
  return (path && (await which(name, { path, nothrow: true }))) || undefined;
}
