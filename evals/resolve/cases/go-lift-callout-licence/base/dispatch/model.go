// Package dispatch gives callouts to engineers.
package dispatch

import "errors"

// MaxLoad is the most callouts that one engineer holds.
const MaxLoad = 3

var (
	ErrNobody    = errors.New("no engineer can take the callout")
	ErrDuplicate = errors.New("the callout is open already")
	ErrUnknown   = errors.New("no such callout")
)

// Engineer is someone on duty.
type Engineer struct {
	Code string
	Zone string
}

// Callout is a broken lift.
type Callout struct {
	ID   string
	Zone string
}
