// Package roster stores workshops and who is on them.
package roster

import (
	"slices"
	"time"
)

// Entry is one member's place on a workshop.
type Entry struct {
	Member string
	Joined time.Time
}

// Workshop lists its entries in the order in which they were accepted.
type Workshop struct {
	ID      string
	Entries []Entry
}

// Index returns the position of a member's entry, or -1.
func (w Workshop) Index(member string) int {
	return slices.IndexFunc(w.Entries, func(e Entry) bool { return e.Member == member })
}

func (w Workshop) clone() Workshop {
	w.Entries = slices.Clone(w.Entries)
	return w
}
