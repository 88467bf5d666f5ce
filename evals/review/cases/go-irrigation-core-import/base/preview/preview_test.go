package preview

import (
	"os"
	"path/filepath"
	"testing"
)

func timetable(t *testing.T, text string) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "site.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Timetable(path)
}

func TestTimetable(t *testing.T) {
	got, err := timetable(t, `{"start": 300, "zones": [{"name": "lawn", "minutes": 30}]}`)
	if err != nil || got != "05:00 lawn\n" {
		t.Fatalf("got %q, %v", got, err)
	}
}
