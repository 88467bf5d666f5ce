import { readFileSync } from "node:fs";
import { getPackageFile } from "./package.js";

export interface Build {
  version: string;
  builtAt: number;
}

export function getCurrentBuild(): Build {
  return JSON.parse(readFileSync(getPackageFile("dist/build.json"), "utf8")) as Build;
}

export function isNewer(build: Build, other: Build): boolean {
  return (build.version.localeCompare(other.version, "en", { numeric: true }) || build.builtAt - other.builtAt) > 0;
}
