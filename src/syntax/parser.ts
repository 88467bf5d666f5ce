// The only module that loads the native parser. Call it through `parser-process.ts`, which survives its crashes.

import go from "@ast-grep/lang-go";
import java from "@ast-grep/lang-java";
import kotlin from "@ast-grep/lang-kotlin";
import python from "@ast-grep/lang-python";
import rust from "@ast-grep/lang-rust";
import { parseAsync, registerDynamicLanguage, type SgNode } from "@ast-grep/napi";
import type { Match, Matches, Rule, SearchRequest, Span } from "./rules/search.js";

registerDynamicLanguage({ go, java, kotlin, python, rust });

export async function parseAndSearch({ grammar, text, rules }: SearchRequest): Promise<Matches> {
  const root = (await parseAsync(grammar, text)).root();
  return Object.fromEntries(Object.entries(rules).map(([name, rule]) => [name, findMatches(root, rule)]));
}

function findMatches(root: SgNode, rule: Rule): Match[] {
  // ast-grep gives a capture by its name, and cannot list them.
  const names = [...new Set(JSON.stringify(rule).match(/(?<=\$)[A-Z]+/g))];
  return root.findAll({ rule }).map((node) => {
    const captures = names.flatMap((name) => {
      const captured = node.getMatch(name);
      return captured ? [[name, toSpan(captured)]] : [];
    });
    return { ...toSpan(node), captures: Object.fromEntries(captures) };
  });
}

function toSpan(node: SgNode): Span {
  const { start, end } = node.range();
  return { start: start.index, end: end.index };
}
