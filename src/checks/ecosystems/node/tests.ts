import { INSIDE } from "../../../lib/sandbox-paths.js";
import { ofKind, type Rule } from "../../../syntax/rules/search.js";
import { hasTestName } from "../../rules/test-files.js";
import type { TestReporter, TestSyntax } from "../ecosystem.js";

const callTo = (regex: string): Rule => ({ kind: "call_expression", has: { field: "function", regex } });
const member = (regex: string): Rule => ({ kind: "member_expression", regex });

/** `it` or `test`, with any modifiers and table, as in `test.concurrent.each(rows)`. */
const TEST_CALL = callTo("(?s)^([xf]?(it|test)|t\\.test)(\\s*\\.\\w+)*([<(`].*[)`])?$");
const GROUP_CALL = callTo("^(describe|suite|context)$");
const NAME: Rule = { ...ofKind("string", "template_string"), pattern: "$NAME" };

/** A property of the options that node:test and vitest take after a name. */
const optionOf = (call: Rule, regex: string): Rule => ({
  kind: "pair",
  regex,
  not: { has: { field: "value", kind: "false" } },
  inside: { kind: "object", inside: { kind: "arguments", inside: call } },
});

const SKIP = member("^(it|test|t|ctx|context|this)\\.(concurrent\\.)?(skip|skipIf|todo|fails|failing|fixme|xfail)$");
const SETUP_HOOK: Rule = {
  kind: "expression_statement",
  has: callTo("^(test\\.)?before(Each|All)?$"),
  inside: { pattern: "$SCOPE" },
};

export const JAVASCRIPT_TESTS: TestSyntax = {
  extension: /\.[cm]?[jt]sx?$/,
  isCollected: hasTestName,
  rules: {
    test: {
      all: [
        TEST_CALL,
        {
          has: {
            field: "arguments",
            kind: "arguments",
            has: {
              nthChild: { position: 1, ofRule: { not: { kind: "comment" } } },
              // A name that is put together, as in `"adds " + n`, is known by its first string.
              any: [NAME, { regex: "^[\"'`]", has: { ...NAME, stopBy: "end" } }],
            },
          },
        },
      ],
    },
    skip: {
      any: [
        { ...SKIP, inside: { ...SETUP_HOOK, stopBy: "end" } },
        SKIP,
        callTo("^x(it|test)$"),
        optionOf(TEST_CALL, "^(skip|todo)\\b"),
        optionOf({ ...GROUP_CALL, pattern: "$SCOPE" }, "^(skip|todo)\\b"),
      ],
    },
    groupSkip: {
      any: [
        member("^((describe|suite|context)|test\\.describe)\\.(skip|skipIf|todo)$"),
        member("^(it|test|describe|suite|test\\.describe)\\.only$"),
        { kind: "identifier", regex: "^xdescribe$", inside: { kind: "call_expression" } },
        {
          kind: "identifier",
          regex: "^f(it|describe)$",
          precedes: { kind: "arguments", regex: "^\\(\\s*[\"'`]" },
        },
        optionOf({ any: [TEST_CALL, GROUP_CALL] }, "^only\\b"),
        { kind: "expression_statement", regex: "^process\\.exit\\(0?\\)", inside: { kind: "program" } },
      ],
    },
    comment: ofKind("comment"),
    stringContent: ofKind("string_fragment"),
  },
};

export const NODE_REPORTER: TestReporter = {
  runner: /^(?:--test|jest|vitest|mocha)$/,
  configure: (words, nodeVersion) => ({
    options: {
      NODE_OPTIONS: [`--require=${INSIDE.testReporters}/preload.cjs`, ...listNodeTestFlags(words, nodeVersion)],
    },
  }),
};

/** `node --test` pairs reporters with destinations in order, and refuses to run if one is left over. */
function listNodeTestFlags(words: readonly string[], nodeVersion: string): string[] {
  const major = Number.parseInt(nodeVersion, 10);
  if (!words.includes("--test") || major < 18) return [];
  const has = (flag: RegExp) => words.some((word) => flag.test(word));
  return [
    `--test-reporter=${INSIDE.testReporters}/node-test.cjs`,
    "--test-reporter-destination=stderr",
    ...(has(/^--test-reporter(?:=|$)/) ? [] : [`--test-reporter=${major < 23 ? "tap" : "spec"}`]),
    ...(has(/^--test-reporter-destination/) ? [] : ["--test-reporter-destination=stdout"]),
  ];
}
