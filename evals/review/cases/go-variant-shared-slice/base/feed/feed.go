// Package feed writes the resellers' price list.
package feed

import (
	"encoding/csv"
	"io"
	"strconv"

	"example.com/framery/catalog"
)

// Write writes the price list as CSV, or nothing if a product is invalid.
func Write(w io.Writer, products []catalog.Product) error {
	rows := [][]string{{"sku", "cents"}}
	for _, p := range products {
		if err := p.Validate(); err != nil {
			return err
		}
		rows = append(rows, []string{p.Code, strconv.Itoa(p.Price)})
	}
	return csv.NewWriter(w).WriteAll(rows)
}
