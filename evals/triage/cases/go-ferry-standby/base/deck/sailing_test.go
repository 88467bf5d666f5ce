package deck

import (
	"errors"
	"testing"
)

func want(t *testing.T, got, expected error) {
	t.Helper()
	if !errors.Is(got, expected) {
		t.Fatalf("got %v, want %v", got, expected)
	}
}

func TestBook(t *testing.T) {
	s := New(1000)
	want(t, s.Book(Vehicle{"car 1", 600}), nil)
	want(t, s.Book(Vehicle{"CAR1", 100}), ErrDuplicate)
	want(t, s.Book(Vehicle{"CAR2", 401}), ErrFull)
	want(t, s.Book(Vehicle{"CAR2", 400}), nil)
	want(t, s.Book(Vehicle{"CAR3", 0}), ErrInvalid)
}

func TestCancel(t *testing.T) {
	s := New(1000)
	want(t, s.Book(Vehicle{"CAR1", 600}), nil)
	want(t, s.Cancel("car 1"), nil)
	want(t, s.Cancel("car 1"), ErrUnknown)
	if s.Free() != 1000 {
		t.Fatalf("free = %d", s.Free())
	}
}
