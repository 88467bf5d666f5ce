import { joinPath } from "../../../lib/file-tree.js";
import { requireAnyVersion, requireVersionRange } from "../../../toolchains/rules/requirement.js";
import { type Ecosystem, type ProjectCheck, way } from "../ecosystem.js";
import { GO_CODE } from "./code.js";
import { GO_REPORTER, GO_TESTS } from "./tests.js";

/**
 * Compiles everything once, so that each check does not compile the standard library again. It runs no test and never
 * fails: the checks report what does not compile.
 */
const FILL_BUILD_CACHE = "(go vet ./...; go test -exec=true -count=1 ./...; true)";

export const go: Ecosystem = {
  name: "Go",
  registries: ["proxy.golang.org", "sum.golang.org"],
  marker: /^go\.mod$/,
  source: /\.go$/,
  manifest: /(?:^|\/)go\.(?:mod|sum|work)$/,
  tests: [GO_TESTS],
  code: GO_CODE,
  testReporter: GO_REPORTER,
  installed: /(?:^|\/)go(?:\.work)?\.sum$/,
  // `./...` stops at a nested module, also under a go.work, so each module is a project.
  isWorkspace: async () => false,

  async describe(tree, dir) {
    const here = (...lines: string[]): ProjectCheck[] => [{ dir, bin: [], ways: lines.map((line) => way(line)) }];
    const hasModules = tree.has(joinPath(dir, "go.sum"));
    const golangci = ["yml", "yaml", "toml"].some((extension) => tree.has(joinPath(dir, `.golangci.${extension}`)));
    const tools = [requireAnyVersion("go", joinPath(dir, "go.mod"))];
    for (const path of [joinPath(dir, "go.mod"), "go.work"]) {
      // Both directives name the oldest Go that will do.
      for (const [, version] of ((await tree.text(path)) ?? "").matchAll(/^(?:go\s+|toolchain\s+go)(\d[\d.]*)/gm))
        tools.push(...requireVersionRange("go", `>=${version}`, path));
    }
    return {
      tools,
      setup: [{ dir, line: `go mod download && ${FILL_BUILD_CACHE}`, bin: [], optional: true }],
      checks: {
        format: here("gofmt -w ."),
        lint: here(...(golangci ? ["golangci-lint run"] : []), "go vet ./..."),
        test: here("go test ./..."),
        coverage: here("go test -cover ./..."),
        sast: here("gosec -quiet -severity medium -fmt sarif ./..."),
        "dep-audit": hasModules ? here("govulncheck ./...") : [],
      },
    };
  },
};
