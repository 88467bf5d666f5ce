import { getFileName } from "../../../lib/file-tree.js";
import { ofKind, type Rule } from "../../../syntax/rules/search.js";
import type { TestSyntax } from "../ecosystem.js";

const isCollected = (path: string) => /^Test|(?:Tests?|TestCase)\.\w+$/.test(getFileName(path));

/** JUnit's annotations are the same in Java and Kotlin. The grammars differ in what they call a method and its name. */
function describeJUnit(annotation: Rule, method: string, name: Rule) {
  const disabled: Rule = { ...annotation, regex: "^@([\\w.]+\\.)?(Disabled\\w*|Ignore)\\b" };
  const onClass = (more: Rule): Rule => ({
    ...disabled,
    inside: { kind: "modifiers", inside: { kind: "class_declaration", ...more } },
  });
  const isTest: Rule = { ...annotation, regex: "^@([\\w.]+\\.)?(Parameterized|Repeated)?Test\\b" };
  return {
    test: { kind: method, all: [{ has: { kind: "modifiers", has: isTest } }, { has: { ...name, pattern: "$NAME" } }] },
    skip: { any: [onClass({ pattern: "$SCOPE" }), disabled] },
    groupSkip: { ...disabled, not: { inside: { kind: "class_body", stopBy: "end" } } },
  } satisfies Record<string, Rule>;
}

export const JAVA_TESTS: TestSyntax = {
  extension: /\.java$/,
  isCollected,
  rules: {
    ...describeJUnit(ofKind("annotation", "marker_annotation"), "method_declaration", { kind: "identifier" }),
    comment: ofKind("line_comment", "block_comment"),
    stringContent: ofKind("string_fragment", "multiline_string_fragment"),
  },
};

export const KOTLIN_TESTS: TestSyntax = {
  extension: /\.kt$/,
  isCollected,
  rules: {
    ...describeJUnit(ofKind("annotation"), "function_declaration", { kind: "simple_identifier" }),
    comment: ofKind("line_comment", "multiline_comment"),
    stringContent: ofKind("string_content"),
  },
};
