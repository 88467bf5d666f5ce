package roster

import (
	"errors"
	"sync"
)

var ErrNotFound = errors.New("no such workshop")

// Store is safe for use by several goroutines.
type Store struct {
	mu   sync.Mutex
	byID map[string]Workshop
}

// NewStore holds the term's workshops.
func NewStore(workshops ...Workshop) *Store {
	s := &Store{byID: map[string]Workshop{}}
	for _, w := range workshops {
		s.byID[w.ID] = w.clone()
	}
	return s
}

// Get returns a copy of a workshop.
func (s *Store) Get(id string) (Workshop, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w, ok := s.byID[id]
	if !ok {
		return Workshop{}, ErrNotFound
	}
	return w.clone(), nil
}

// Update applies change to a workshop, and keeps the result unless it fails.
func (s *Store) Update(id string, change func(*Workshop) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	w, ok := s.byID[id]
	if !ok {
		return ErrNotFound
	}
	w = w.clone()
	if err := change(&w); err != nil {
		return err
	}
	s.byID[id] = w
	return nil
}
