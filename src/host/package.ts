import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const ROOT = dirname(createRequire(import.meta.url).resolve("story-develop/package.json"));

/** Returns the path of a file in this package, whether this module runs from `src/`, `dist/` or a bundle. */
export function getPackageFile(path: string): string {
  return join(ROOT, path);
}
