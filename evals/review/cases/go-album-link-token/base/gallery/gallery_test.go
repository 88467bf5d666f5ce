package gallery

import (
	"errors"
	"testing"
	"time"

	"example.com/albums/photo"
)

// seaside returns a gallery, its clock, and the id of an album that u1 owns.
func seaside() (*Gallery, *time.Time, int) {
	now := time.Date(2024, 7, 1, 10, 0, 0, 0, time.UTC)
	g := New(func() time.Time { return now })
	return g, &now, g.Create("u1", photo.Photo{Blob: "b1"})
}

func TestOnlyTheOwnerListsAnAlbum(t *testing.T) {
	g, _, id := seaside()
	if got, err := g.Photos("u1", id); err != nil || len(got) != 1 {
		t.Fatalf("got %v, %v", got, err)
	}
	if _, err := g.Photos("u2", id); !errors.Is(err, ErrNotFound) {
		t.Fatalf("got %v", err)
	}
}
