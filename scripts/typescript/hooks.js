import { readFile } from "node:fs/promises";
import { transform } from "sucrase";

export async function load(url, context, next) {
  if (!/^file:.*\.m?ts(?:\?|$)/.test(url)) return next(url, context);
  const options = { transforms: ["typescript"], disableESTransforms: true, keepUnusedImports: true };
  return {
    format: "module",
    shortCircuit: true,
    source: transform(await readFile(new URL(url), "utf8"), options).code,
  };
}
