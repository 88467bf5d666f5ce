import { INSIDE } from "../../../lib/sandbox-paths.js";
import { ofKind, type Rule } from "../../../syntax/rules/search.js";
import type { TestResult } from "../../rules/tests/test-result.js";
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

const METHOD = ofKind(
  "method_declaration",
  "constructor_declaration",
  "compact_constructor_declaration",
  "lambda_expression",
);
const IN_METHOD: Rule = { inside: { ...METHOD, stopBy: "end" } };
const LOOP = ofKind("for_statement", "enhanced_for_statement", "while_statement", "do_statement");
const BLOCK = ofKind("block", "constructor_body", "switch_block_statement_group");
const STATEMENT: Rule = {
  any: [
    LOOP,
    ofKind(
      "expression_statement",
      "local_variable_declaration",
      "return_statement",
      "throw_statement",
      "yield_statement",
    ),
    ofKind(
      "if_statement",
      "try_statement",
      "try_with_resources_statement",
      "switch_expression",
      "break_statement",
      "continue_statement",
    ),
  ],
  ...IN_METHOD,
};
const SWITCH_RULE: Rule = { kind: "switch_rule" };
const SWITCH_STATEMENT_RULE: Rule = {
  ...SWITCH_RULE,
  inside: { inside: { kind: "switch_expression", inside: BLOCK } },
};
const STRING: Rule = { kind: "string_literal" };
const NOT_A_VALUE: Rule = { inside: { ...ofKind("annotation", "switch_label"), stopBy: "end" } };

/** Plugins that would object to the edited source before any test ran. */
const SKIPPED_PLUGINS = ["checkstyle", "spotless.check", "spotbugs", "pmd", "animal.sniffer", "jacoco", "rat"];

function changeResult(type: string, change: (code: string) => string): Mutation {
  const method: Rule = { kind: "method_declaration", has: { field: "type", regex: `^(${type})$` } };
  return {
    rule: { kind: "return_statement", has: { nthChild: 1, pattern: "$AT" }, inside: { ...method, stopBy: METHOD } },
    mutate: (code) => [change(code)],
    changesResult: true,
  };
}

const getOuterClass = ({ file }: Pick<TestResult, "file">) => file.replace(/\$.*/, "");

export const JAVA_CODE: CodeSyntax = {
  extension: /\.java$/,
  needsNoTest: {
    kind: "throw_statement",
    any: [{ regex: "AssertionError|UnsupportedOperation" }, { inside: { kind: "catch_clause", stopBy: "end" } }],
  },
  probeSites: [
    { rules: [{ all: [STATEMENT], inside: BLOCK }], wrap: BEFORE_STATEMENT },
    {
      rules: [
        {
          all: [STATEMENT],
          any: [
            { inside: { kind: "if_statement" } },
            { inside: { ...LOOP, field: "body" } },
            { inside: SWITCH_STATEMENT_RULE },
            { kind: "throw_statement", inside: SWITCH_RULE },
          ],
        },
      ],
      wrap: IN_BRACES,
    },
    {
      rules: [{ kind: "expression_statement", inside: { ...SWITCH_RULE, not: SWITCH_STATEMENT_RULE } }],
      wrap: (probe) => [`{ ${probe}; yield `, " }"],
    },
    {
      rules: ["consequence", "alternative"].map((field) => ({
        ...captureField("ternary_expression", field),
        ...IN_METHOD,
      })),
      // Java has no comma operator. The code is repeated so that the expression keeps its type.
      wrap: (probe, { code }) => [`(${probe} ? `, ` : ${code})`],
    },
  ],
  renderProbe: (probe, file) => `StoryProbe${file}.log(${probe})`,
  probeRuntime: {
    // Reading the stack is slow, so a probe in a hot loop stops naming its callers.
    renderFooter: (file) => `
final class StoryProbe${file} {
  private static final java.util.Map<Integer, Integer> HITS = new java.util.HashMap<Integer, Integer>();
  private static final java.util.Set<String> SEEN = new java.util.HashSet<String>();

  static synchronized boolean log(int probe) {
    int hits = HITS.containsKey(probe) ? HITS.get(probe) + 1 : 1;
    if (hits > 5000) return true;
    HITS.put(probe, hits);
    String test = "";
    for (StackTraceElement frame : new Throwable().getStackTrace()) {
      String name = frame.getClassName();
      boolean isRunner = name.contains("junit.") || name.startsWith("org.apache.maven.") || name.startsWith("org.gradle.");
      if (hits < 5000 && name.contains("Test") && !isRunner) test = name;
    }
    String line = probe + " " + test + "\\n";
    if (!SEEN.add(line)) return true;
    try {
      java.io.OutputStream log = new java.io.FileOutputStream("${INSIDE.probeLog}", true);
      log.write(line.getBytes("UTF-8"));
      log.close();
    } catch (java.io.IOException error) {
      SEEN.remove(line);
    }
    return true;
  }
}
`,
  },
  mutations: [
    changeResult("int|long|double|float", (code) => `(${code}) + 1`),
    changeResult("String", (code) => `(${code}) + "X"`),
    changeResult("boolean", (code) => `!(${code})`),
    mutateOperators(ofKind("binary_expression", "assignment_expression"), STRING),
    { rule: captureField("if_statement", "condition"), mutate: (code) => [`(!${code})`] },
    {
      rule: { ...ofKind("expression_statement", "throw_statement"), inside: BLOCK },
      mutate: (code) => [`if (false) { ${code} }`],
      description: "nothing",
    },
    mutateBooleans({ ...ofKind("true", "false"), not: NOT_A_VALUE }),
    mutateNumbers({ ...ofKind("decimal_integer_literal", "decimal_floating_point_literal"), not: NOT_A_VALUE }),
    mutateStrings({ ...STRING, not: NOT_A_VALUE }),
  ],
  isCaller: (logged, test) => getOuterClass({ file: logged }) === getOuterClass(test),
  addedToEnv: { MAVEN_OPTS: SKIPPED_PLUGINS.map((plugin) => `-D${plugin}.skip=true`).join(" ") },
  // Gradle's filter fails in a module that has none of the tests, so Gradle runs them all.
  selectTests(tests) {
    const classes = listDistinct(tests, (test) => getOuterClass(test).split(".").at(-1) ?? "");
    return {
      addedToEnv: {
        MAVEN_OPTS: `-Dtest=${classes.join(",")} -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false`,
      },
    };
  },
};
