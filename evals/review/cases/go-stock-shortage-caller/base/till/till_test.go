package till

import (
	"testing"

	"example.com/seedshop/stock"
)

func TestSell(t *testing.T) {
	shelf := stock.NewShelf(map[string]int{"kale": 5})
	if got := Sell(shelf, "kale", 2); got != "sold 2 x kale" {
		t.Fatalf("got %q", got)
	}
}
