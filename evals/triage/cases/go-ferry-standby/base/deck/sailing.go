// Package deck books vehicles onto sailings.
package deck

import "sync"

// Sailing is one crossing's car deck.
type Sailing struct {
	mu     sync.Mutex
	lane   int
	booked map[string]Vehicle
}

// New returns an empty sailing with that much lane.
func New(lane int) *Sailing {
	return &Sailing{lane: lane, booked: map[string]Vehicle{}}
}

// Book reserves lane for a vehicle.
func (s *Sailing) Book(v Vehicle) error {
	v, err := checked(v)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.has(v.Plate) {
		return ErrDuplicate
	}
	if v.Length > s.free() {
		return ErrFull
	}
	s.booked[v.Plate] = v
	return nil
}

// Cancel gives a booking's lane back.
func (s *Sailing) Cancel(plate string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.booked[plateKey(plate)]; !ok {
		return ErrUnknown
	}
	delete(s.booked, plateKey(plate))
	return nil
}

// Free is the lane that is not booked.
func (s *Sailing) Free() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.free()
}

func (s *Sailing) free() int {
	left := s.lane
	for _, v := range s.booked {
		left -= v.Length
	}
	return left
}

func (s *Sailing) has(plate string) bool {
	_, ok := s.booked[plate]
	return ok
}
