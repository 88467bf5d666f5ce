import { within } from "../tree.js";
import { type Ecosystem, type Need, way } from "./ecosystem.js";

export const go: Ecosystem = {
  name: "Go",
  registries: ["proxy.golang.org", "sum.golang.org"],
  marker: /^go\.mod$/,
  source: /\.go$/,
  // `./...` stops at a nested module, also under a go.work, so each module is a project.
  isWorkspace: async () => false,

  async describe(tree, dir) {
    const need = (line: string): Need[] => [{ dir, bin: [], ways: [way(line)] }];
    const hasModules = tree.has(within(dir, "go.sum"));
    const golangci = ["yml", "yaml", "toml"].some((extension) => tree.has(within(dir, `.golangci.${extension}`)));
    return {
      setup: hasModules ? [{ dir, line: "go mod download", bin: [] }] : [],
      needs: {
        format: need("gofmt -w ."),
        lint: [{ dir, bin: [], ways: [...(golangci ? [way("golangci-lint run")] : []), way("go vet ./...")] }],
        test: need("go test ./..."),
        coverage: need("go test -cover ./..."),
        sast: need("gosec -quiet -severity medium -fmt sarif ./..."),
        "dep-audit": hasModules ? need("govulncheck ./...") : [],
      },
    };
  },
};
