// Package till makes counter sales.
package till

import (
	"fmt"

	"example.com/seedshop/stock"
)

// Sell takes the packets from the shelf and returns the line to display.
func Sell(shelf *stock.Shelf, sku string, n int) string {
	if err := shelf.Take(sku, n); err != nil {
		return err.Error()
	}
	return fmt.Sprintf("sold %d x %s", n, sku)
}
