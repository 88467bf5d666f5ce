package probe

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const dependencyFiles = `{{if and .Module (not .Module.Main)}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`

var permitted = regexp.MustCompile(`^// SPDX-License-Identifier: (0BSD|MIT|Apache-2\.0)$`)

func TestProbeShippedLicences(t *testing.T) {
	cmd := exec.Command("go", "list", "-deps", "-f", dependencyFiles, "./label")
	cmd.Dir = ".."
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	for _, file := range strings.Split(strings.TrimSpace(string(out)), "\n") {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if first, _, _ := strings.Cut(string(source), "\n"); !permitted.MatchString(first) {
			t.Errorf("label links %s: %s", file, first)
		}
	}
}
