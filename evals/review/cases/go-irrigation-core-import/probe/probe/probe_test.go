package probe

import (
	"os/exec"
	"strings"
	"testing"
)

func TestProbeFirmwareImports(t *testing.T) {
	cmd := exec.Command("go", "list", "-deps", "./garden", "./plan")
	cmd.Dir = ".."
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	for _, pkg := range strings.Fields(string(out)) {
		if pkg == "os" || pkg == "encoding/json" || pkg == "example.com/dripline/site" {
			t.Errorf("the firmware's packages depend on %s", pkg)
		}
	}
}
