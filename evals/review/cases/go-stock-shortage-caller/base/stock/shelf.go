// Package stock counts what is on the shelf.
package stock

import "errors"

var (
	ErrUnknown  = errors.New("unknown SKU")
	ErrQuantity = errors.New("quantity must be positive")
	ErrShort    = errors.New("not enough in stock")
)

// Shelf maps each SKU to the number of packets in stock.
type Shelf struct {
	counts map[string]int
}

// NewShelf starts from a stocktake.
func NewShelf(counts map[string]int) *Shelf {
	s := &Shelf{counts: map[string]int{}}
	for sku, n := range counts {
		s.counts[sku] = n
	}
	return s
}

// Count returns how many packets of a SKU are in stock.
func (s *Shelf) Count(sku string) int {
	return s.counts[sku]
}

// Take removes n packets, or none if it fails.
func (s *Shelf) Take(sku string, n int) error {
	have, ok := s.counts[sku]
	if !ok {
		return ErrUnknown
	}
	if n <= 0 {
		return ErrQuantity
	}
	if n > have {
		return ErrShort
	}
	s.counts[sku] = have - n
	return nil
}
