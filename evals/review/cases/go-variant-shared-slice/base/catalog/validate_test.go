package catalog

import "testing"

func TestValidate(t *testing.T) {
	if err := (Product{Code: "BOX", Price: 900}).Validate(); err != nil {
		t.Fatal(err)
	}
	bad := []Product{
		{Code: "box", Price: 900},
		{Code: "BOX"},
		{Code: "BOX", Price: 900, Options: []Option{{Name: "wood"}}},
		{Code: "BOX", Price: 900, Options: []Option{{"wood", []Value{{"OAK", 0}, {"OAK", 1}}}}},
	}
	for _, p := range bad {
		if p.Validate() == nil {
			t.Errorf("accepted %v", p)
		}
	}
}
