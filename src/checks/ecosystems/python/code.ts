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

/** The right side of `and` or `or`. A plain default, as in `a or 0`, has no logic to test. */
const FALLBACK = captureField("boolean_operator", "right", { regex: "[A-Za-z_]\\w*[.(\\[]" });

const branch = (position: number): Rule => ({
  kind: "conditional_expression",
  has: { nthChild: position, pattern: "$AT" },
});

/** The value keeps its type and its shape, so that a test which checks only those does not notice. */
const CHANGE_VALUE = `def _story_change(value, depth=0):
    import copy, dataclasses, datetime, enum, numbers, pathlib, types
    from builtins import bool, bytes, dict, frozenset, getattr, isinstance, list, object, set, str, tuple, type
    def changed(other):
        _story_probe(0)
        return other
    def inner(each):
        return _story_change(each, depth + 1)
    if value is None:
        return value if depth else changed(0)
    if isinstance(value, enum.Enum):
        others = [each for each in type(value) if each is not value]
        return changed(others[0]) if others else value
    if isinstance(value, bool):
        return changed(not value)
    steps = [(numbers.Number, 1), (str, "X"), (bytes, b"X"), ((datetime.date, datetime.timedelta), datetime.timedelta(1))]
    for kind, step in steps:
        if isinstance(value, kind):
            return changed(value + step)
    if isinstance(value, pathlib.PurePath):
        return changed(value / "X")
    if depth > 3:
        return value
    if type(value) in (list, set, frozenset):
        items = [inner(each) for each in value]
        return changed(type(value)(items + [inner(items[0]) if items else 0]))
    if isinstance(value, tuple):
        items = [inner(each) for each in value]
        return value._make(items) if getattr(value, "_make", None) else tuple(items)
    if isinstance(value, types.GeneratorType):
        return (inner(each) for each in value)
    if isinstance(value, dict):
        other = copy.copy(value)
        for key in value:
            other[key] = inner(value[key])
        return other if value else changed({"X": 0})
    if isinstance(value, (type, types.FunctionType, types.MethodType, types.ModuleType)):
        return value
    names = [each.name for each in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else list(getattr(value, "__dict__", ()))
    other = copy.copy(value) if names else value
    for name in names:
        object.__setattr__(other, name, inner(getattr(value, name)))
    return other
`;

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
      rules: [
        captureField("lambda", "body"),
        { ...FALLBACK, ...IN_FUNCTION },
        { ...branch(1), ...IN_FUNCTION },
        { ...branch(3), ...IN_FUNCTION },
      ],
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
      mutate: (code) => [`_story_change((${code}))`],
      changesResult: true,
      runtime: CHANGE_VALUE,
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
