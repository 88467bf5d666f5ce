package label

import (
	"errors"
	"slices"
	"testing"
)

func TestLines(t *testing.T) {
	got, err := Lines(Item{Name: "Stoneground wholemeal flour", Cents: 205})
	if err != nil || !slices.Equal(got, []string{"Stoneground wholemea", "2.05"}) {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestPriceBelowOneUnit(t *testing.T) {
	got, err := Lines(Item{Name: " Yeast ", Cents: 9})
	if err != nil || !slices.Equal(got, []string{"Yeast", "0.09"}) {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestIncompleteItems(t *testing.T) {
	for _, item := range []Item{{Name: " ", Cents: 205}, {Name: "Flour"}} {
		if _, err := Lines(item); !errors.Is(err, ErrItem) {
			t.Errorf("%v: got %v", item, err)
		}
	}
}
