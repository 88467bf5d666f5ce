// Package enrol lets members join and leave workshops.
package enrol

import (
	"errors"
	"slices"
	"time"

	"example.com/workshops/roster"
)

var (
	ErrJoined    = errors.New("already on this workshop")
	ErrNotJoined = errors.New("not on this workshop")
)

// Service applies the enrolment rules.
type Service struct {
	store *roster.Store
	now   func() time.Time
}

// New returns a service over a store.
func New(store *roster.Store, now func() time.Time) *Service {
	return &Service{store: store, now: now}
}

// Join puts a member on a workshop.
func (s *Service) Join(id, member string) error {
	entry := roster.Entry{Member: member, Joined: s.now()}
	return s.store.Update(id, func(w *roster.Workshop) error {
		if w.Index(member) >= 0 {
			return ErrJoined
		}
		w.Entries = append(w.Entries, entry)
		return nil
	})
}

// Leave takes a member off a workshop.
func (s *Service) Leave(id, member string) error {
	return s.store.Update(id, func(w *roster.Workshop) error {
		i := w.Index(member)
		if i < 0 {
			return ErrNotJoined
		}
		w.Entries = slices.Delete(w.Entries, i, i+1)
		return nil
	})
}
