// Package plan decides when each valve opens.
package plan

import (
	"errors"

	"example.com/dripline/garden"
)

var ErrTooLong = errors.New("the watering does not fit in the day")

// Run is one opening of a valve.
type Run struct {
	Zone  string
	Start int
	End   int
}

// Day waters the zones one after another.
func Day(start int, zones []garden.Zone) ([]Run, error) {
	var runs []Run
	for _, z := range zones {
		end := start + z.Minutes
		if end > garden.Day {
			return nil, ErrTooLong
		}
		runs = append(runs, Run{Zone: z.Name, Start: start, End: end})
		start = end
	}
	return runs, nil
}
