import { GENERATED } from "../../../git/rules/diff-budget.js";
import { isUnder } from "../../../lib/file-tree.js";
import type { CodeSyntax } from "../../ecosystems/code-syntax.js";
import { ECOSYSTEMS, SOURCE_FILE } from "../../ecosystems/index.js";
import { holdsExpectations } from "../test-files.js";

/** Code that tests are not expected to run. */
const NOT_PRODUCT = new RegExp(
  [
    String.raw`(?:^|/)\.[^/]+`,
    "^(?:(?:packages|apps|crates)/[^/]+/)?(?:examples?|samples?|docs?|scripts?|tools|demos?|fuzz|bench(?:es|marks?)?)/",
    "(?:^|/)(?:migrations|__fixtures__)/",
    String.raw`\.(?:config|conf|stories|bench|test-d|tst|d)\.\w+$|\.(?:pyi|gradle\.kts)$`,
    String.raw`(?:^|/)(?:setup\.py|noxfile\.py|manage\.py|build\.rs|[Gg](?:ulp|runt)file\.js)$`,
  ].join("|"),
);

export function isGeneratedPath(path: string, generatedPaths: readonly string[]): boolean {
  return GENERATED.test(path) || generatedPaths.some((prefix) => isUnder(path, prefix));
}

/** Whether a file is the product's own code, in any language. */
export function isProductCode(path: string, generatedPaths: readonly string[]): boolean {
  return (
    SOURCE_FILE.test(path) &&
    !holdsExpectations(path) &&
    !NOT_PRODUCT.test(path) &&
    !isGeneratedPath(path, generatedPaths)
  );
}

export function saysItIsGenerated(text: string): boolean {
  return /@generated|\b(?:code |auto-?)generated\b.*\bdo not edit\b/i.test(text.slice(0, 1000));
}

export function findCodeSyntax(path: string): CodeSyntax | undefined {
  return ECOSYSTEMS.map(({ code }) => code).find(({ extension }) => extension.test(path));
}
