package lending

import (
	"errors"
	"testing"
	"time"
)

var opening = time.Date(2024, 3, 1, 9, 0, 0, 0, time.UTC)

// lent returns a library in which m1 has just borrowed b1, and its clock.
func lent(t *testing.T) (*Library, *time.Time) {
	t.Helper()
	now := opening
	l := New(func() time.Time { return now })
	if _, err := l.Borrow("b1", "m1"); err != nil {
		t.Fatal(err)
	}
	return l, &now
}

func TestABookIsLentOnce(t *testing.T) {
	l, _ := lent(t)
	if _, err := l.Borrow("b1", "m2"); !errors.Is(err, ErrOnLoan) {
		t.Fatalf("got %v", err)
	}
}

func TestAReturnedBookGoesToTheFirstInTheQueue(t *testing.T) {
	l, _ := lent(t)
	l.Hold("b1", "m2")
	if err := l.Return("b1"); err != nil {
		t.Fatal(err)
	}
	if _, err := l.Borrow("b1", "m3"); !errors.Is(err, ErrOnHold) {
		t.Fatalf("got %v", err)
	}
	if _, err := l.Borrow("b1", "m2"); err != nil {
		t.Fatal(err)
	}
}
