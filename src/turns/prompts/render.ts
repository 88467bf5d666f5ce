import { readFileSync } from "node:fs";
import Mustache from "mustache";
import { getPackageFile } from "../../host/package.js";

export function readPrompt(name: string): string {
  return readFileSync(getPackageFile(`prompts/${name}.md`), "utf8");
}

/** Fills a template from `prompts/`. Values go in as they are, and are never read as template. */
export function render(name: string, view: object): string {
  return Mustache.render(readPrompt(name), view, (partial) => readPrompt(`parts/${partial}`), { escape: String });
}
