import { ofKind, type Rule } from "../../../syntax/rules/search.js";
import type { TestSyntax } from "../ecosystem.js";

const COMMENT = ofKind("line_comment", "block_comment");
export const TEST_ATTRIBUTE = "^#?\\[(\\w+::)?(rs)?test\\b";

/** Attributes are siblings of the item that they apply to. This ends a search at the first sibling that is not one. */
export const PAST_ATTRIBUTES: Rule = { not: { any: [{ kind: "attribute_item" }, COMMENT] } };

const TEST_FUNCTION: Rule = {
  kind: "function_item",
  has: { field: "name", pattern: "$NAME" },
  all: [
    { follows: { kind: "attribute_item", regex: TEST_ATTRIBUTE, stopBy: PAST_ATTRIBUTES } },
    {
      follows: {
        kind: "attribute_item",
        not: { follows: { kind: "attribute_item", stopBy: PAST_ATTRIBUTES } },
        pattern: "$FIRST",
        stopBy: PAST_ATTRIBUTES,
      },
    },
  ],
};

/** The body of a macro such as `proptest!` is only tokens and brackets, so a test there is found by their order. */
const BRACES: Rule = { kind: "token_tree", regex: "^\\{" };
const BRACKETS: Rule = { kind: "token_tree", regex: "^\\[" };
const TEST_IN_MACRO: Rule = {
  kind: "identifier",
  pattern: "$NAME",
  all: [
    { follows: { regex: "^fn$" } },
    { follows: { kind: "token_tree", regex: TEST_ATTRIBUTE, stopBy: BRACES } },
    { follows: { ...BRACKETS, not: { follows: { ...BRACKETS, stopBy: BRACES } }, pattern: "$FIRST", stopBy: BRACES } },
    { precedes: { ...BRACES, pattern: "$LAST", stopBy: "end" } },
  ],
};

const SKIP: Rule = {
  any: [{ kind: "attribute_item" }, { kind: "token_tree", follows: { regex: "^#$" } }],
  regex: "^#?\\[(ignore|should_panic|cfg\\()",
  not: { regex: "^#?\\[cfg\\(test\\)" },
};

export const RUST_TESTS: TestSyntax = {
  extension: /\.rs$/,
  besideCode: true,
  isCollected: (path) => /(?:^|\/)(?:tests|src)\//.test(path),
  rules: {
    test: { any: [TEST_FUNCTION, TEST_IN_MACRO] },
    skip: { any: [{ ...SKIP, precedes: { kind: "mod_item", pattern: "$SCOPE", stopBy: PAST_ATTRIBUTES } }, SKIP] },
    groupSkip: {
      ...ofKind("attribute_item", "inner_attribute_item"),
      regex: "^#!?\\[cfg\\((any\\(\\)|not\\(test\\))",
    },
    testModule: {
      kind: "mod_item",
      not: { has: { kind: "declaration_list" } },
      follows: { kind: "attribute_item", regex: "^#\\[cfg\\(test\\)\\]", stopBy: PAST_ATTRIBUTES },
    },
    comment: COMMENT,
    stringContent: ofKind("string_content"),
  },
};
