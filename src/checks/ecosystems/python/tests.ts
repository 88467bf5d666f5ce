import { INSIDE } from "../../../lib/sandbox-paths.js";
import { ofKind, type Rule } from "../../../syntax/rules/search.js";
import type { TestReporter, TestSyntax } from "../ecosystem.js";

/** A class's methods are tests only if it is named `Test…` or derives from another class. */
const ORDINARY_CLASS: Rule = {
  kind: "class_definition",
  not: {
    any: [{ has: { field: "name", regex: "^Test" } }, { has: { field: "superclasses", regex: "\\w" } }],
  },
};

const SKIP: Rule = {
  any: [
    { kind: "attribute", regex: "(\\bmark\\.(skip|skipif|xfail)|^pytest\\.(skip|xfail)|\\.skipTest)$" },
    { kind: "decorator", regex: "^@(unittest\\.)?(skip|expectedFailure)" },
  ],
};
const SETUP_METHOD: Rule = {
  kind: "function_definition",
  has: { field: "name", regex: "^(setUp|setup)" },
  inside: { kind: "class_definition", pattern: "$SCOPE", stopBy: "end" },
};

export const PYTHON_TESTS: TestSyntax = {
  extension: /\.py$/,
  isCollected: (path) => /(?:^|\/)(?:test[^/]*|[^/]*_test)\.py$/.test(path),
  rules: {
    test: {
      kind: "function_definition",
      has: { field: "name", regex: "^test", pattern: "$NAME" },
      not: { inside: { any: [ORDINARY_CLASS, { kind: "function_definition" }], stopBy: "end" } },
      any: [{ inside: { kind: "decorated_definition", pattern: "$FIRST" } }, { pattern: "$FIRST" }],
    },
    skip: { any: [{ ...SKIP, inside: { ...SETUP_METHOD, stopBy: "end" } }, SKIP] },
    groupSkip: {
      any: [
        { kind: "assignment", regex: "(?s)^pytestmark\\b.*(skip|xfail)|^(\\w+\\.)?__test__ *= *False" },
        { kind: "decorator", regex: "\\bskip", precedes: { kind: "class_definition", stopBy: "end" } },
        {
          kind: "expression_statement",
          regex: "^(\\w+ = )?pytest\\.(importor)?skip\\(|^sys\\.exit\\(0?\\)",
          inside: { kind: "module" },
        },
      ],
    },
    comment: ofKind("comment"),
    stringContent: ofKind("string_content"),
  },
};

export const PYTEST_REPORTER: TestReporter = {
  runner: /py\.?test$/,
  configure: () => ({
    options: {
      PYTEST_ADDOPTS: [
        `--junitxml=${INSIDE.testReports}/pytest.xml`,
        "-o junit_family=xunit1",
        "--continue-on-collection-errors",
        "--maxfail=0",
      ],
    },
  }),
};
