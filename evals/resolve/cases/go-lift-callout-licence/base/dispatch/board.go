package dispatch

type job struct {
	callout Callout
	holder  string
}

// Board holds the open callouts.
type Board struct {
	engineers []Engineer
	open      map[string]job
}

// NewBoard starts a shift with these engineers.
func NewBoard(engineers ...Engineer) *Board {
	return &Board{engineers: append([]Engineer(nil), engineers...), open: map[string]job{}}
}

// Holder is the code of the engineer who has the callout, or "".
func (b *Board) Holder(id string) string {
	return b.open[id].holder
}

// Load is how many callouts an engineer holds.
func (b *Board) Load(code string) int {
	n := 0
	for _, j := range b.open {
		if j.holder == code {
			n++
		}
	}
	return n
}

// Close ends a callout.
func (b *Board) Close(id string) error {
	if _, ok := b.open[id]; !ok {
		return ErrUnknown
	}
	delete(b.open, id)
	return nil
}
