package catalog

import "testing"

func TestProbeFourOptions(t *testing.T) {
	p := Product{Code: "BOX", Price: 900}
	for _, name := range []string{"size", "wood", "glass", "mount"} {
		p.Options = append(p.Options, Option{name, []Value{{"A", 0}, {"B", 10}}})
	}
	if err := p.Validate(); err != nil {
		t.Fatal(err)
	}
	skus := map[string]bool{}
	for _, v := range p.Variants() {
		skus[v.SKU] = true
	}
	if len(skus) != 16 {
		t.Fatalf("got %d different SKUs, want 16", len(skus))
	}
}
