package photo

import (
	"errors"
	"strings"
	"testing"
)

func TestNew(t *testing.T) {
	if p, err := New("b1", " low \n tide "); err != nil || p.Caption != "low tide" {
		t.Fatalf("got %v, %v", p, err)
	}
	if _, err := New("b1", strings.Repeat("a", 141)); !errors.Is(err, ErrCaption) {
		t.Fatalf("got %v", err)
	}
}
