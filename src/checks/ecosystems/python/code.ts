import { INSIDE } from "../../../lib/sandbox-paths.js";
import { ofKind, type Rule } from "../../../syntax/rules/search.js";
import {
  BEFORE_STATEMENT,
  type CodeSyntax,
  captureField,
  getFunctionName,
  listDistinct,
  type Mutation,
  mutateBooleans,
  mutateNumbers,
  mutateOperators,
  mutateStrings,
} from "../code-syntax.js";

const IN_FUNCTION: Rule = { inside: { kind: "function_definition", stopBy: "end" } };
/** A docstring, or the `...` of a stub. */
const NO_EFFECT: Rule = { kind: "expression_statement", has: ofKind("string", "concatenated_string", "ellipsis") };
const IN_BODY: Rule = { all: [IN_FUNCTION, { inside: { kind: "block" } }], not: NO_EFFECT };
const IN_ANNOTATION: Rule = { inside: { any: [ofKind("type", "decorator"), NO_EFFECT], stopBy: "end" } };

const branch = (position: number): Rule => ({
  kind: "conditional_expression",
  has: { nthChild: position, pattern: "$AT" },
});

/** The value keeps its type, so that a test which checks only the type does not notice. */
const CHANGE_VALUE = [
  "(lambda value: 0 if value is None",
  "else (not value) if value is True or value is False",
  "else value + 1 if value.__class__ in ((0).__class__, (0.0).__class__)",
  "else value + 'X' if value.__class__ is ''.__class__",
  "else (value[1:] or [0]) if value.__class__ is [].__class__",
  "else {} if value.__class__ is {}.__class__",
  "else value[::-1] if value.__class__ is ().__class__",
  "else value)",
].join(" ");

const negate = (rule: Rule): Mutation => ({ rule, mutate: (code) => [`not (${code})`] });

export const PYTHON_CODE: CodeSyntax = {
  extension: /\.py$/,
  needsNoTest: {
    kind: "raise_statement",
    any: [{ regex: "NotImplemented" }, { inside: { kind: "except_clause", stopBy: "end" } }],
  },
  probeSites: [
    {
      rules: [
        {
          ...IN_BODY,
          ...ofKind(
            "expression_statement",
            "return_statement",
            "raise_statement",
            "delete_statement",
            "assert_statement",
            "break_statement",
            "continue_statement",
          ),
        },
      ],
      wrap: BEFORE_STATEMENT,
    },
    {
      rules: [
        {
          ...IN_BODY,
          ...ofKind(
            "if_statement",
            "for_statement",
            "while_statement",
            "try_statement",
            "with_statement",
            "match_statement",
          ),
        },
      ],
      wrap: (probe, { indent }) => [`${probe}\n${indent}`, ""],
    },
    {
      rules: [captureField("lambda", "body"), { ...branch(1), ...IN_FUNCTION }, { ...branch(3), ...IN_FUNCTION }],
      wrap: (probe) => [`(${probe} or (`, "))"],
    },
  ],
  renderProbe: (probe) => `_story_probe(${probe})`,
  probeRuntime: {
    before: { inside: { kind: "module" }, not: { any: [NO_EFFECT, ofKind("comment", "future_import_statement")] } },
    // The functions are bound early, because a test may patch them.
    header: `def _story_probe(probe, seen={}, environ=__import__("os").environ, open=__import__("io").open):
    line = "%d %s\\n" % (probe, environ.get("PYTEST_CURRENT_TEST", ""))
    if line not in seen:
        seen[line] = True
        with open("${INSIDE.probeLog}", "ab") as log:
            log.write(line.encode("utf-8", "replace"))
`,
  },
  mutations: [
    {
      rule: { kind: "return_statement", has: { nthChild: 1, pattern: "$AT" } },
      mutate: (code) => [`${CHANGE_VALUE}((${code}))`],
      description: "another value",
    },
    mutateOperators(ofKind("binary_operator", "comparison_operator", "boolean_operator", "augmented_assignment"), {
      kind: "string",
    }),
    negate(captureField("if_statement", "condition")),
    negate(captureField("elif_clause", "condition")),
    negate(branch(2)),
    {
      rule: {
        ...IN_BODY,
        ...ofKind("expression_statement", "raise_statement"),
        // Without an assignment to a variable, the next use of it would only crash.
        not: { any: [NO_EFFECT, { has: { kind: "assignment", has: { field: "left", kind: "identifier" } } }] },
      },
      mutate: () => ["pass"],
    },
    mutateBooleans(ofKind("true", "false")),
    mutateNumbers({ ...ofKind("integer", "float"), not: IN_ANNOTATION }),
    mutateStrings({ kind: "string", not: IN_ANNOTATION }),
  ],
  isCaller: (logged, test) =>
    logged.startsWith(`${test.file}::`) && logged.replace(/ \(\w+\)$/, "").endsWith(`::${test.name}`),
  // Python takes a compiled file to be current if the source has the same size, and was changed in the same second.
  addedToEnv: { PYTHONDONTWRITEBYTECODE: "1" },
  selectTests: (tests) => ({
    addedToEnv: { PYTEST_ADDOPTS: `-k "${listDistinct(tests, getFunctionName).join(" or ")}"` },
  }),
};
