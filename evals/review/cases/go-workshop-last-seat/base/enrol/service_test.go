package enrol

import (
	"errors"
	"testing"
	"time"

	"example.com/workshops/roster"
)

func noon() time.Time {
	return time.Date(2024, 9, 2, 12, 0, 0, 0, time.UTC)
}

func TestJoinAndLeave(t *testing.T) {
	s := New(roster.NewStore(roster.Workshop{ID: "clay"}), noon)
	if err := s.Join("clay", "m1"); err != nil {
		t.Fatal(err)
	}
	if err := s.Join("clay", "m1"); !errors.Is(err, ErrJoined) {
		t.Fatalf("got %v", err)
	}
	if err := s.Leave("clay", "m1"); err != nil {
		t.Fatal(err)
	}
	if err := s.Leave("clay", "m1"); !errors.Is(err, ErrNotJoined) {
		t.Fatalf("got %v", err)
	}
}
