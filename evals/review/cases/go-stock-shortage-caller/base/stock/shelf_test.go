package stock

import (
	"errors"
	"testing"
)

func TestTake(t *testing.T) {
	s := NewShelf(map[string]int{"kale": 5})
	if err := s.Take("kale", 5); err != nil || s.Count("kale") != 0 {
		t.Fatalf("got %v with %d left", err, s.Count("kale"))
	}
	if err := s.Take("kale", 1); !errors.Is(err, ErrShort) {
		t.Fatalf("got %v", err)
	}
}
