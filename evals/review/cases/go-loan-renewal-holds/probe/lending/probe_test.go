package lending

import (
	"errors"
	"testing"
)

func TestProbeRenewRespectsHolds(t *testing.T) {
	l, _ := lent(t)
	l.Hold("b1", "m2")
	if _, err := l.Renew("b1", "m1"); !errors.Is(err, ErrOnHold) {
		t.Fatalf("got %v, want ErrOnHold", err)
	}
}
