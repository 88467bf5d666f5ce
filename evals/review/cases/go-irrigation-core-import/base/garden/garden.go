// Package garden says what a garden is made of.
package garden

// Day is the number of minutes in a day.
const Day = 24 * 60

// Zone is the ground that one valve waters.
type Zone struct {
	Name    string
	Minutes int
}

// Valid reports whether the zone can be watered.
func (z Zone) Valid() bool {
	return z.Name != "" && z.Minutes > 0 && z.Minutes <= Day
}
