package probe

import (
	"errors"
	"testing"

	"example.com/callouts/dispatch"
)

func board(licensed ...bool) *dispatch.Board {
	var engineers []dispatch.Engineer
	for i, has := range licensed {
		engineers = append(engineers, dispatch.Engineer{Code: string(rune('A' + i)), Zone: "z", Licensed: has})
	}
	return dispatch.NewBoard(engineers...)
}

func open(t *testing.T, b *dispatch.Board, id string, hydraulic bool, want string) {
	t.Helper()
	if got, err := b.Assign(dispatch.Callout{ID: id, Zone: "z", Hydraulic: hydraulic}); got != want || err != nil {
		t.Fatalf("assigned to %q, %v; want %q", got, err, want)
	}
}

func TestHandOverRespectsTheLicence(t *testing.T) {
	b := board(true, false, true)
	open(t, b, "a", true, "A")
	if got, err := b.HandOver("a"); got != "C" || err != nil {
		t.Errorf("handed to %q, %v; want C", got, err)
	}
	b = board(true, false)
	open(t, b, "a", true, "A")
	if _, err := b.HandOver("a"); !errors.Is(err, dispatch.ErrNobody) || b.Holder("a") != "A" {
		t.Errorf("got %v, held by %q; want ErrNobody and A", err, b.Holder("a"))
	}
}

func TestEachSideIsKept(t *testing.T) {
	open(t, board(false, true), "a", true, "B")
	b := board(true, false)
	open(t, b, "a", false, "A")
	open(t, b, "b", false, "B")
	if got, err := b.HandOver("a"); got != "B" || err != nil {
		t.Fatalf("handed to %q, %v; want B", got, err)
	}
}
