import type { Rule } from "../../syntax/rules/search.js";
import type { TestResult } from "../rules/tests/test-result.js";

/**
 * How a language's changed lines are measured. A throwaway copy of the source gets a probe at each changed statement,
 * which appends `<its number> <the running test>` to a log. Mutants are made in the same files.
 *
 * A rule that captures `$AT` means that node, and one that captures `$LEFT` and `$RIGHT` means the text between them.
 */
export interface CodeSyntax {
  extension: RegExp;
  /** Whether a file is compiled only on some platforms, so that the tests may be unable to reach it. */
  isConditional?(path: string, text: string): boolean;
  /** Code that gets no probe and no mutant. */
  unmeasured?: Rule;
  /** Tests that are kept in a source file. Each runs from `$FIRST` to the end of the node. */
  inlineTests?: Rule;
  /** Code that only passes an error on, or says that it cannot be reached. It need not be covered. */
  needsNoTest: Rule;
  probeSites: ProbeSite[];
  /** The expression that logs a probe. `file` numbers the file, for names that must differ between files. */
  renderProbe(probe: number, file: number): string;
  /** What a file with probes needs besides them. The header goes before the first match of `before`. */
  probeRuntime?: { before?: Rule; header?: string; renderFooter?(file: number): string };
  /** Keeps linters and type checkers that run with the tests from objecting to an edited file. */
  silenceTools?(text: string): string;
  /** In the order in which they are tried. */
  mutations: Mutation[];
  /** Whether the name that a probe logged means this test. */
  isCaller(logged: string, test: TestResult): boolean;
  /** Options to add to variables, for every run on edited source. */
  addedToEnv: Record<string, string>;
  /** Makes a test command run these tests, and as few others as it can. */
  selectTests(tests: readonly TestResult[], line: string): { addedToEnv?: Record<string, string>; line?: string };
}

export interface ProbeSite {
  rules: Rule[];
  /** The text to put before the code, and after it. */
  wrap(probe: string, site: { code: string; indent: string }): [string, string];
}

export interface Mutation {
  rule: Rule;
  /** `type` is the text that the rule captures as `$TYPE`. */
  mutate(code: string, type: string): string[];
  /** It makes a function give a result that is certainly wrong. */
  changesResult?: true;
  /**
   * Code that the mutant calls, which goes with the probes' runtime. It logs probe 0 when it has changed a value, and
   * the mutant counts only for the tests in which it has.
   */
  runtime?: string;
  /** What people are told that the code became, if the new code itself would say too little. */
  description?: string;
}

export const BEFORE_STATEMENT: ProbeSite["wrap"] = (probe) => [`${probe}; `, ""];
export const IN_BRACES: ProbeSite["wrap"] = (probe) => [`{ ${probe}; `, " }"];

export function markCertain(mutation: Mutation): Mutation {
  return { ...mutation, changesResult: true };
}

/** A rule that captures one child of a node. */
export function captureField(kind: string, field: string, child: Rule = {}): Rule {
  return { kind, has: { field, pattern: "$AT", ...child } };
}

/** No replacement divides, since a crash would be noticed by a test that asserts nothing. */
const OPERATORS: Record<string, string[]> = {
  "+": ["-"],
  "-": ["+"],
  "*": ["+"],
  "/": ["*"],
  "//": ["*"],
  "%": ["*"],
  "**": ["*"],
  "+=": ["-="],
  "-=": ["+="],
  "*=": ["+="],
  "<": [">=", "<="],
  "<=": [">", "<"],
  ">": ["<=", ">="],
  ">=": ["<", ">"],
  "==": ["!="],
  "!=": ["=="],
  "===": ["!=="],
  "!==": ["==="],
  "&&": ["||"],
  "||": ["&&"],
  "<<": [">>"],
  ">>": ["<<"],
  and: ["or"],
  or: ["and"],
  is: ["is not"],
  "is not": ["is"],
  "not in": ["in"],
};

/** Replaces a binary operator. Strings that are joined with `+` are left alone. */
export function mutateOperators(expression: Rule, string: Rule): Mutation {
  return {
    rule: {
      all: [expression, { has: { nthChild: 1, pattern: "$LEFT" } }, { has: { nthChild: 2, pattern: "$RIGHT" } }],
      not: { all: [{ has: { regex: "^\\+=?$" } }, { has: { ...string, stopBy: "end" } }] },
    },
    mutate: (code) =>
      (Object.hasOwn(OPERATORS, code.trim()) ? (OPERATORS[code.trim()] ?? []) : []).map((to) =>
        code.replace(code.trim(), to),
      ),
  };
}

export function mutateNumbers(rule: Rule): Mutation {
  return {
    rule,
    mutate: (code) =>
      /^(?:0|[1-9]\d{0,8})(?:\.|$)/.test(code) ? [code.replace(/^\d+/, (digits) => String(Number(digits) + 1))] : [],
  };
}

const OPPOSITES: Record<string, string> = { true: "false", false: "true", True: "False", False: "True" };

export function mutateBooleans(rule: Rule): Mutation {
  return { rule, mutate: (code) => [OPPOSITES[code] ?? code] };
}

/** Adds a letter to the end of a string. */
export function mutateStrings(rule: Rule): Mutation {
  return {
    rule,
    mutate(code) {
      const quotes = /^\w*(?:"""|''')/.test(code) ? 3 : 1;
      return [`${code.slice(0, -quotes)}X${code.slice(-quotes)}`];
    },
  };
}

/** A test's function, without its parameters or its subtest. */
export function getFunctionName({ name }: TestResult): string {
  return /^\w*/.exec(name)?.[0] ?? "";
}

export function listDistinct(tests: readonly TestResult[], getName: (test: TestResult) => string): string[] {
  return [...new Set(tests.map(getName))].filter(Boolean);
}
