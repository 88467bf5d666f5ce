package orders

import (
	"errors"
	"testing"

	"example.com/seedshop/stock"
)

func TestPick(t *testing.T) {
	shelf := stock.NewShelf(map[string]int{"kale": 5, "leek": 2})
	p, err := Pick(shelf, []Line{{"kale", 1}, {"leek", 2}})
	if err != nil || len(p.Packed) != 2 {
		t.Fatalf("got %v, %v", p, err)
	}
	if _, err := Pick(shelf, []Line{{"okra", 1}}); !errors.Is(err, stock.ErrUnknown) {
		t.Fatalf("got %v", err)
	}
}
