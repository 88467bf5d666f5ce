package plan

import (
	"errors"
	"slices"
	"testing"

	"example.com/dripline/garden"
)

var zones = []garden.Zone{{Name: "lawn", Minutes: 30}, {Name: "beds", Minutes: 20}}

func TestDay(t *testing.T) {
	got, err := Day(300, zones)
	if err != nil || !slices.Equal(got, []Run{{"lawn", 300, 330}, {"beds", 330, 350}}) {
		t.Fatalf("got %v, %v", got, err)
	}
	if _, err := Day(1400, zones); !errors.Is(err, ErrTooLong) {
		t.Fatalf("got %v", err)
	}
}
