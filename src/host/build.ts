import { readFileSync } from "node:fs";
import { packageFile } from "./package.js";

export interface Build {
  version: string;
  builtAt: number;
}

export function currentBuild(): Build {
  return JSON.parse(readFileSync(packageFile("dist/build.json"), "utf8")) as Build;
}

export function isNewer(build: Build, other: Build): boolean {
  return (build.version.localeCompare(other.version, "en", { numeric: true }) || build.builtAt - other.builtAt) > 0;
}
