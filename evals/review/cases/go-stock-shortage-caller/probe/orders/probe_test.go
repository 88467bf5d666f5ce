package orders

import (
	"testing"

	"example.com/seedshop/stock"
)

func TestProbeShortLineIsBackOrdered(t *testing.T) {
	shelf := stock.NewShelf(map[string]int{"kale": 5, "leek": 2})
	p, err := Pick(shelf, []Line{{"leek", 3}, {"kale", 1}})
	if err != nil || len(p.Packed) != 1 || len(p.Later) != 1 {
		t.Fatalf("got %v, %v; want one line packed and one on back-order", p, err)
	}
}
