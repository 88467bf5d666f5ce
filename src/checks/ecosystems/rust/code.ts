import { quote } from "shell-quote";
import { INSIDE } from "../../../lib/sandbox-paths.js";
import { ofKind, type Rule } from "../../../syntax/rules/search.js";
import {
  BEFORE_STATEMENT,
  type CodeSyntax,
  captureField,
  IN_BRACES,
  listDistinct,
  type Mutation,
  markCertain,
  mutateBooleans,
  mutateNumbers,
  mutateOperators,
  mutateStrings,
} from "../code-syntax.js";
import { PAST_ATTRIBUTES, TEST_ATTRIBUTE } from "./tests.js";

const IN_FUNCTION: Rule = { inside: { kind: "function_item", stopBy: "end" } };
const ATTRIBUTE: Rule = { kind: "attribute_item" };
const STRING: Rule = { kind: "string_literal" };
const NOT_CODE = ofKind("line_comment", "block_comment", "attribute_item", "inner_attribute_item");
const DECLARATION = ofKind(
  "use_declaration",
  "function_item",
  "const_item",
  "static_item",
  "struct_item",
  "enum_item",
  "impl_item",
  "type_item",
  "trait_item",
  "mod_item",
  "macro_definition",
  "extern_crate_declaration",
  "label",
  "empty_statement",
);
const NOT_A_BLOCK: Rule = { not: { kind: "block" } };
const IN_ATTRIBUTE: Rule = { inside: { ...ATTRIBUTE, stopBy: "end" } };

const withAttribute = (regex: string): Rule => ({
  not: NOT_CODE,
  follows: { ...ATTRIBUTE, regex, stopBy: PAST_ATTRIBUTES },
});

/** Changes the value that a function's body ends with, if its type matches. */
function changeResult(type: string, change: (code: string) => string): Mutation {
  const last: Rule = {
    nthChild: { position: 1, reverse: true },
    pattern: "$AT",
    not: { any: [NOT_CODE, { regex: ";$" }] },
  };
  return {
    rule: {
      kind: "function_item",
      all: [{ has: { field: "return_type", regex: `^(${type})$` } }, { has: { field: "body", has: last } }],
    },
    mutate: (code) => [change(code)],
  };
}

export const RUST_CODE: CodeSyntax = {
  extension: /\.rs$/,
  unmeasured: {
    any: [
      withAttribute(`${TEST_ATTRIBUTE}|^#\\[cfg\\(`),
      { kind: "function_item", has: { kind: "function_modifiers", regex: "const" } },
      { kind: "const_block" },
    ],
  },
  inlineTests: {
    all: [
      withAttribute(`${TEST_ATTRIBUTE}|^#\\[cfg\\(test\\)`),
      {
        follows: {
          ...ATTRIBUTE,
          not: { follows: { ...ATTRIBUTE, stopBy: PAST_ATTRIBUTES } },
          pattern: "$FIRST",
          stopBy: PAST_ATTRIBUTES,
        },
      },
    ],
    inside: { kind: "source_file" },
  },
  needsNoTest: {
    ...ofKind("macro_invocation", "expression_statement"),
    regex: "^unreachable!|^(return )?Err\\((e|err|error)\\b",
  },
  probeSites: [
    {
      rules: [
        {
          all: [IN_FUNCTION, { inside: { kind: "block" } }],
          regex: "^[^}]",
          not: { any: [NOT_CODE, DECLARATION, { regex: "^[{:]$" }, { follows: ATTRIBUTE }] },
        },
      ],
      wrap: BEFORE_STATEMENT,
    },
    {
      rules: [
        { ...captureField("match_arm", "value", NOT_A_BLOCK), ...IN_FUNCTION },
        captureField("closure_expression", "body", NOT_A_BLOCK),
      ],
      wrap: IN_BRACES,
    },
  ],
  // Each test has a thread of its own, which is named after it. `extern crate` makes this work under `no_std`.
  renderProbe: (probe) => `{
    extern crate std as story;
    story::thread_local!(static LOGGED: () = {
        let line = story::format!("${probe} {}\\n", story::thread::current().name().unwrap_or(""));
        if let Ok(mut log) = story::fs::OpenOptions::new().create(true).append(true).open("${INSIDE.probeLog}") {
            let _ = story::io::Write::write_all(&mut log, line.as_bytes());
        }
    });
    let _ = LOGGED.try_with(|_| ());
}`,
  mutations: [
    ...[
      changeResult("[iu](\\d+|size)", (code) => `(${code}) ^ 1`),
      changeResult("f32|f64", (code) => `(${code}) + 1.0`),
      changeResult("String", (code) => `(${code}) + "X"`),
      changeResult("&('\\w+ )?str", () => '"X"'),
      changeResult("bool", (code) => `!(${code})`),
    ].map(markCertain),
    // These two compile only if the type has a default.
    changeResult("(\\w+::)?Result<[^(].*", (code) => `(${code}).map(|_| Default::default())`),
    changeResult("Self|[A-Z]\\w*(Map|Set)<.*|\\(.+\\)", () => "Default::default()"),
    changeResult("Option<.*>", () => "None"),
    changeResult("Vec<.*>", () => "Vec::new()"),
    mutateOperators(ofKind("binary_expression", "compound_assignment_expr"), STRING),
    {
      rule: captureField("if_expression", "condition", { not: ofKind("let_condition", "let_chain") }),
      mutate: (code) => [`!(${code})`],
    },
    {
      rule: { kind: "expression_statement", regex: ";$", ...IN_FUNCTION },
      mutate: (code) => [`if false { ${code} }`],
      description: "nothing",
    },
    { rule: captureField("field_initializer", "value"), mutate: () => ["Default::default()"] },
    { rule: { kind: "shorthand_field_initializer" }, mutate: (code) => [`${code}: Default::default()`] },
    mutateBooleans({ kind: "boolean_literal", not: IN_ATTRIBUTE }),
    mutateNumbers({
      ...ofKind("integer_literal", "float_literal"),
      not: { any: [IN_ATTRIBUTE, { inside: ofKind("field_expression", "array_type") }] },
    }),
    mutateStrings({ ...STRING, not: IN_ATTRIBUTE }),
  ],
  isCaller: (logged, { name }) => logged === name,
  addedToEnv: { RUSTFLAGS: "--cap-lints=allow" },
  selectTests(tests, line) {
    const names = listDistinct(tests, ({ name }) => name);
    const canFilter = /^cargo test[\w =-]*$/.test(line) && !line.includes(" -- ");
    return canFilter ? { line: `${line} -- ${quote(names)}` } : {};
  },
};
