package publish

import "testing"

func TestProbeBundleStaysInItsSite(t *testing.T) {
	p := publisher(t)
	if err := p.Page("bakery", "index.html", []byte("bread")); err != nil {
		t.Fatal(err)
	}
	result := p.Bundle("florist", zipOf(t, "roses", "site/../bakery/index.html"))
	if got, err := p.Disk.Read("bakery", "index.html"); err != nil || string(got) != "bread" {
		t.Fatalf("the bakery's page is now %q, %v (Bundle returned %v)", got, err, result)
	}
}
