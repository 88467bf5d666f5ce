package logbook

import (
	"strings"
	"testing"
)

func capture() (Logger, *strings.Builder) {
	var out strings.Builder
	return New(&out, Info), &out
}

func wantOutput(t *testing.T, out *strings.Builder, line string) {
	t.Helper()
	if got := out.String(); got != line+"\n" {
		t.Fatalf("got %q, want %q", got, line+"\n")
	}
}

func TestFormat(t *testing.T) {
	log, out := capture()
	log.Info("key cut", Text("room", "12"), Group("card", Text("slot", "2")))
	wantOutput(t, out, `INFO "key cut" room="12" card.slot="2"`)
}

func TestLevels(t *testing.T) {
	var out strings.Builder
	log := New(&out, Warn)
	log.Info("idle")
	log.Warn("paper low")
	wantOutput(t, &out, `WARN "paper low"`)
}
