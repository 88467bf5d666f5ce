// Package label lays out shelf labels.
package label

import (
	"errors"
	"fmt"
	"strings"
)

// Width is the number of characters that fit on a line.
const Width = 20

var ErrItem = errors.New("an item needs a name and a price")

// Item is something on a shelf.
type Item struct {
	Name  string
	Cents int
}

// Lines returns the text of an item's label.
func Lines(item Item) ([]string, error) {
	name := []rune(strings.TrimSpace(item.Name))
	if len(name) == 0 || item.Cents <= 0 {
		return nil, ErrItem
	}
	lines := []string{
		string(name[:min(len(name), Width)]),
		fmt.Sprintf("%d.%02d", item.Cents/100, item.Cents%100),
	}
	return lines, nil
}
