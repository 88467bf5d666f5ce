package deck

import "errors"

var (
	ErrInvalid   = errors.New("a vehicle needs a plate and a length")
	ErrDuplicate = errors.New("the plate is on this sailing already")
	ErrFull      = errors.New("not enough lane is left")
	ErrUnknown   = errors.New("no such booking")
)
