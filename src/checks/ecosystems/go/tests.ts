import { INSIDE } from "../../../lib/sandbox-paths.js";
import { ofKind } from "../../../syntax/rules/search.js";
import type { TestReporter, TestSyntax } from "../ecosystem.js";

export const GO_TESTS: TestSyntax = {
  extension: /\.go$/,
  isCollected: (path) => path.endsWith("_test.go"),
  rules: {
    test: {
      ...ofKind("function_declaration", "method_declaration"),
      has: { field: "name", regex: "^(Test|Fuzz|Example)", pattern: "$NAME" },
    },
    skip: { kind: "selector_expression", has: { field: "field", regex: "^Skip(f|Now)?$" } },
    groupSkip: {
      any: [
        { kind: "comment", regex: "^//go:build " },
        { kind: "call_expression", regex: "^os\\.Exit\\(0\\)$" },
      ],
    },
    comment: ofKind("comment"),
    stringContent: ofKind("interpreted_string_literal_content", "raw_string_literal_content"),
  },
};

/** `test-reporters/go.ts` takes the place of `go`, and adds `-json` to `go test`. */
export const GO_REPORTER: TestReporter = {
  runner: /^go$/,
  configure: () => ({ path: [`${INSIDE.testReporters}/bin`] }),
};
