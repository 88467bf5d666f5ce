// Package shift decides how much of a clock card is paid.
package shift

import (
	"errors"
	"fmt"
	"time"
)

// Step is the unit in which time is paid.
const Step = 15 * time.Minute

const longest = 14 * time.Hour

var ErrInvalid = errors.New("invalid shift")

// Shift is one picker's day.
type Shift struct {
	In  time.Time
	Out time.Time
}

// Validate refuses a card that cannot be right.
func (s Shift) Validate() error {
	length := s.Out.Sub(s.In)
	if length <= 0 || length > longest {
		return fmt.Errorf("%w: it lasts %v", ErrInvalid, length)
	}
	return nil
}

// Paid is the time to pay for, to the nearest step.
func (s Shift) Paid() time.Duration {
	return s.Out.Sub(s.In).Round(Step)
}
