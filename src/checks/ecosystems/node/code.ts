import { INSIDE } from "../../../lib/sandbox-paths.js";
import { ofKind, type Rule } from "../../../syntax/rules/search.js";
import {
  BEFORE_STATEMENT,
  type CodeSyntax,
  captureField,
  IN_BRACES,
  listDistinct,
  type Mutation,
  mutateBooleans,
  mutateNumbers,
  mutateOperators,
  mutateStrings,
} from "../code-syntax.js";

const IN_FUNCTION: Rule = {
  inside: {
    ...ofKind(
      "function_declaration",
      "function_expression",
      "arrow_function",
      "method_definition",
      "generator_function",
      "generator_function_declaration",
    ),
    stopBy: "end",
  },
};
const LOOP = ofKind("for_statement", "for_in_statement", "while_statement", "do_statement");
const DIRECTIVE: Rule = { kind: "expression_statement", has: { kind: "string" } };
const STATEMENT: Rule = {
  any: [
    LOOP,
    ofKind(
      "expression_statement",
      "lexical_declaration",
      "variable_declaration",
      "return_statement",
      "throw_statement",
    ),
    ofKind("if_statement", "switch_statement", "try_statement", "break_statement", "continue_statement"),
  ],
  not: DIRECTIVE,
};
const ARROW_RESULT = captureField("arrow_function", "body", { not: { kind: "statement_block" } });
const STRING = ofKind("string", "template_string");
/** The right side of an operator that may not evaluate it. A plain default, as in `a ?? 0`, has no logic to test. */
const FALLBACK: Rule = {
  all: [
    captureField("binary_expression", "right", { regex: "[A-Za-z_$][\\w$]*[.(\\[]" }),
    { has: { field: "operator", regex: "^(&&|\\|\\||\\?\\?)$" } },
  ],
};
const NOT_A_VALUE: Rule = {
  any: [
    { inside: { any: [ofKind("import_statement", "export_statement", "literal_type"), DIRECTIVE] } },
    { inside: { kind: "pair", field: "key" } },
    { inside: { kind: "arguments", inside: { kind: "call_expression", regex: "^(require|import)\\(" } } },
  ],
};

/** The value keeps its type and its shape, so that a test which checks only those does not notice. */
const CHANGE_VALUE = `
function storyChange(value, depth = 0) {
  const changed = (other) => (storyProbe0(0), other);
  const inner = (each) => storyChange(each, depth + 1);
  const lengthen = (items) => changed([...items.map(inner), items.length > 0 ? inner(inner(items[0])) : 0]);
  if (typeof value === "number") return changed(value + 1 === value || value !== value ? 0 : value + 1);
  if (typeof value === "bigint") return changed(value + BigInt(1));
  if (typeof value === "string") return changed(value + "X");
  if (typeof value === "boolean") return changed(!value);
  if (value === null || value === undefined) return depth > 0 ? value : changed(0);
  if (typeof value === "function" && depth === 0)
    return new Proxy(value, { apply: (target, self, args) => storyChange(target.apply(self, args)) });
  if (typeof value !== "object" || depth > 3) return value;
  if (value instanceof Promise) return value.then((each) => storyChange(each, depth));
  if (Array.isArray(value)) return lengthen(value);
  if (value instanceof Set) return new Set(lengthen([...value]));
  if (value instanceof Map) return changed(new Map([...[...value].map(([key, each]) => [key, inner(each)]), ["X", 0]]));
  if (value instanceof Date) return changed(new Date(value.getTime() + 90061000));
  if (Object.prototype.toString.call(value) !== "[object Object]" || Object.keys(value).length === 0) return value;
  const entries = Object.entries(value).map(([key, each]) => [key, inner(each)]);
  return Object.setPrototypeOf(Object.fromEntries(entries), Object.getPrototypeOf(value));
}
`;

function changeResult(rule: Rule): Mutation {
  return {
    rule,
    mutate: (code) => [`storyChange((${code}))`],
    description: "another value",
    changesResult: true,
    runtime: CHANGE_VALUE,
  };
}

export const JAVASCRIPT_CODE: CodeSyntax = {
  extension: /(?<!\.d)\.[cm]?[jt]sx?$/,
  needsNoTest: { kind: "throw_statement", inside: { kind: "catch_clause", stopBy: "end" } },
  probeSites: [
    {
      rules: [{ all: [STATEMENT, IN_FUNCTION], inside: ofKind("statement_block", "switch_case", "switch_default") }],
      wrap: BEFORE_STATEMENT,
    },
    {
      rules: [
        {
          all: [STATEMENT, IN_FUNCTION],
          any: [
            { inside: { kind: "if_statement", field: "consequence" } },
            { inside: { kind: "else_clause" } },
            { inside: { ...LOOP, field: "body" } },
          ],
        },
      ],
      wrap: IN_BRACES,
    },
    {
      rules: [
        ARROW_RESULT,
        { all: [FALLBACK, IN_FUNCTION] },
        { ...captureField("ternary_expression", "consequence"), ...IN_FUNCTION },
        { ...captureField("ternary_expression", "alternative"), ...IN_FUNCTION },
      ],
      wrap: (probe) => [`(${probe}, `, ")"],
    },
  ],
  // A function's source may be sent to a browser or a worker, where the runtime is not.
  renderProbe: (probe, file) => `typeof storyProbe${file} === "function" && storyProbe${file}(${probe})`,
  probeRuntime: {
    renderFooter: (file) => `
function storyProbe${file}(probe) {
  try {
    var expect = globalThis.expect, worker = globalThis.__vitest_worker__;
    var test = (worker && worker.filepath) || (expect && expect.getState && expect.getState().testPath);
    var line = probe + " " + (test || process.env.STORY_TEST_FILE || process.argv[1]) + "\\n";
    var seen = storyProbe${file}.seen || (storyProbe${file}.seen = {});
    if (seen[line]) return;
    seen[line] = true;
    (process.getBuiltinModule || require)("fs").appendFileSync("${INSIDE.probeLog}", line);
  } catch (error) {}
}
`,
  },
  silenceTools: (text) => text.replace(/^(?:#!.*\n)?/, "$&/* eslint-disable */\n// @ts-nocheck\n"),
  mutations: [
    changeResult({ kind: "return_statement", has: { pattern: "$AT", not: { kind: "comment" } } }),
    changeResult(ARROW_RESULT),
    mutateOperators(ofKind("binary_expression", "augmented_assignment_expression"), STRING),
    { rule: captureField("if_statement", "condition"), mutate: (code) => [`(!${code})`] },
    { rule: captureField("ternary_expression", "condition"), mutate: (code) => [`!(${code})`] },
    {
      rule: { ...ofKind("expression_statement", "throw_statement"), ...IN_FUNCTION, not: DIRECTIVE },
      mutate: () => [";"],
      description: "nothing",
    },
    mutateBooleans({ ...ofKind("true", "false"), not: NOT_A_VALUE }),
    mutateNumbers({ kind: "number", not: NOT_A_VALUE }),
    mutateStrings({ ...STRING, not: NOT_A_VALUE }),
  ],
  isCaller: (logged, { file }) => logged === `${INSIDE.workspace}/${file}`,
  addedToEnv: {},
  // `test-reporters/preload.ts` passes the files on to the runner.
  selectTests: (tests) => ({
    addedToEnv: { STORY_TEST_FILES: listDistinct(tests, ({ file }) => `${INSIDE.workspace}/${file}`).join("\n") },
  }),
};
