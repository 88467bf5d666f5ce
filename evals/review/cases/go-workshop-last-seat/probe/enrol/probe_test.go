package enrol

import (
	"sync"
	"testing"
	"time"

	"example.com/workshops/roster"
)

// The clock is a barrier: neither join goes on until both have read it.
func TestProbeLastSeatIsGivenOnce(t *testing.T) {
	store := roster.NewStore(roster.Workshop{ID: "clay", Seats: 1})
	var arrived, done sync.WaitGroup
	arrived.Add(2)
	s := New(store, func() time.Time {
		arrived.Done()
		arrived.Wait()
		return time.Time{}
	})
	for _, member := range []string{"m1", "m2"} {
		done.Add(1)
		go func(member string) {
			defer done.Done()
			if _, err := s.Join("clay", member); err != nil {
				t.Error(err)
			}
		}(member)
	}
	done.Wait()
	w, err := store.Get("clay")
	if got := w.Members(roster.Confirmed); err != nil || len(got) != 1 {
		t.Fatalf("confirmed for one seat: %v, %v", got, err)
	}
}
