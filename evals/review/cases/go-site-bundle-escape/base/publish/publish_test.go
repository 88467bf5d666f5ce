package publish

import (
	"errors"
	"testing"

	"example.com/shopfronts/disk"
)

func publisher(t *testing.T) Publisher {
	return Publisher{Disk: disk.Disk{Root: t.TempDir()}}
}

func TestPage(t *testing.T) {
	p := publisher(t)
	if err := p.Page("florist", "index.html", []byte("roses")); err != nil {
		t.Fatal(err)
	}
	if got, err := p.Disk.Read("florist", "index.html"); err != nil || string(got) != "roses" {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestPageRejections(t *testing.T) {
	p := publisher(t)
	for _, name := range []string{"", "run.sh", "/index.html", "../index.html"} {
		if err := p.Page("florist", name, nil); !errors.Is(err, ErrRejected) {
			t.Errorf("%q: got %v", name, err)
		}
	}
	if err := p.Page("florist", "big.png", make([]byte, MaxPage+1)); !errors.Is(err, ErrRejected) {
		t.Errorf("got %v", err)
	}
}
