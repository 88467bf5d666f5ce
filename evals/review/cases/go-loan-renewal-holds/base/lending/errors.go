package lending

import "errors"

var (
	ErrOnLoan = errors.New("the book is on loan")
	ErrOnHold = errors.New("another member is waiting for the book")
	ErrNoLoan = errors.New("no such loan")
)
