// Package gallery keeps albums and decides who sees them.
package gallery

import (
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/albums/photo"
)

var ErrNotFound = errors.New("no such album")

type album struct {
	owner   string
	created time.Time
	photos  []photo.Photo
}

// Gallery holds every user's albums.
type Gallery struct {
	mu     sync.Mutex
	now    func() time.Time
	albums map[int]*album
}

// New returns an empty gallery.
func New(now func() time.Time) *Gallery {
	return &Gallery{now: now, albums: map[int]*album{}}
}

// Create makes an album and returns its id.
func (g *Gallery) Create(user string, photos ...photo.Photo) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	id := len(g.albums) + 1
	g.albums[id] = &album{owner: user, created: g.now(), photos: slices.Clone(photos)}
	return id
}

// Photos lists an album for its owner.
func (g *Gallery) Photos(user string, id int) ([]photo.Photo, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	a, err := g.owned(user, id)
	if err != nil {
		return nil, err
	}
	return slices.Clone(a.photos), nil
}

func (g *Gallery) owned(user string, id int) (*album, error) {
	a, ok := g.albums[id]
	if !ok || a.owner != user {
		return nil, ErrNotFound
	}
	return a, nil
}
