import { fileURLToPath } from "node:url";

/** A file that ships with the package, whether this module runs from `src/` or from `dist/`. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../../../${path}`, import.meta.url));
}
