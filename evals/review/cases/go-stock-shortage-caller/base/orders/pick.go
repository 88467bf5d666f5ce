// Package orders picks web orders.
package orders

import (
	"fmt"

	"example.com/seedshop/stock"
)

// Line is one row of an order.
type Line struct {
	SKU      string
	Quantity int
}

// Parcel says what is posted today and what follows on back-order.
type Parcel struct {
	Packed []Line
	Later  []Line
}

// Pick fills an order. On an error the parcel lists the lines handled so far.
func Pick(shelf *stock.Shelf, lines []Line) (Parcel, error) {
	var p Parcel
	for _, line := range lines {
		switch err := shelf.Take(line.SKU, line.Quantity); err {
		case nil:
			p.Packed = append(p.Packed, line)
		case stock.ErrShort:
			p.Later = append(p.Later, line)
		default:
			return p, fmt.Errorf("pick %s: %w", line.SKU, err)
		}
	}
	return p, nil
}
