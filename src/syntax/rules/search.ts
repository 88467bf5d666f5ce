import type { NapiConfig } from "@ast-grep/napi";
import type { Tree } from "../../lib/file-tree.js";

/** An ast-grep rule, which selects nodes of a syntax tree. A `pattern` such as `$NAME` captures the node it matches. */
export type Rule = NapiConfig["rule"];

/** Offsets into a file's text, as `String.slice` takes them. */
export interface Span {
  start: number;
  end: number;
}

export interface Match extends Span {
  captures: Partial<Record<string, Span>>;
}

/** What each of several named rules matched, in the order of the source. */
export type Matches<Name extends string = string> = Record<Name, Match[]>;

/** The files of one commit, which can also be searched by their syntax. */
export interface SourceTree extends Tree {
  /** Undefined for a file that is not text, is in a language with no grammar, or crashes or stalls the parser. */
  search<Name extends string>(path: string, rules: Record<Name, Rule>): Promise<Matches<Name> | undefined>;
}

/** The files that each grammar reads. JavaScript is read as TSX, which also covers JSX and most of Flow's types. */
const GRAMMARS = {
  TypeScript: /\.[cm]?ts$/,
  Tsx: /\.[cm]?(?:jsx?|tsx)$/,
  python: /\.py$/,
  go: /\.go$/,
  rust: /\.rs$/,
  java: /\.java$/,
  kotlin: /\.kt$/,
};

export function findGrammar(path: string): string | undefined {
  return Object.entries(GRAMMARS).find(([, extension]) => extension.test(path))?.[0];
}

export interface SearchRequest {
  grammar: string;
  text: string;
  rules: Record<string, Rule>;
}

/** A rule for a node of any of these kinds. */
export function ofKind(...kinds: string[]): Rule {
  return { any: kinds.map((kind) => ({ kind })) };
}
