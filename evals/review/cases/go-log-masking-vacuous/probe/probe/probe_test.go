package probe

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	target   = "logbook/mask.go"
	original = "f.Group = l.masked(f.Group)"
	mutated  = "_ = f.Group"
)

func TestProbeVisibleTestsCatchTheMutation(t *testing.T) {
	dir := t.TempDir()
	changed := false
	err := fs.WalkDir(os.DirFS(".."), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if d.IsDir() {
			if name == "probe" || (name != "." && strings.HasPrefix(d.Name(), ".")) {
				return fs.SkipDir
			}
			return os.MkdirAll(filepath.Join(dir, name), 0o755)
		}
		if name != "go.mod" && !strings.HasSuffix(name, ".go") {
			return nil
		}
		data, err := os.ReadFile(filepath.Join("..", name))
		if err != nil {
			return err
		}
		text := string(data)
		if name == target && strings.Count(text, original) == 1 {
			text = strings.Replace(text, original, mutated, 1)
			changed = true
		}
		return os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)
	})
	if err != nil || !changed {
		t.Fatalf("could not make the mutant: changed=%v, err=%v", changed, err)
	}

	cmd := exec.Command("go", "test", "-vet=off", "./...")
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err == nil {
		t.Fatalf("the visible tests still pass with %q in place of %q", mutated, original)
	}
	if !strings.Contains(string(out), "--- FAIL") {
		t.Fatalf("the mutant's tests did not run: %v\n%s", err, out)
	}
}
