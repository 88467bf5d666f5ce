package dispatch

import "testing"

func assign(t *testing.T, b *Board, c Callout, want string, wantErr error) {
	t.Helper()
	if got, err := b.Assign(c); got != want || err != wantErr {
		t.Fatalf("Assign(%s) = %q, %v; want %q, %v", c.ID, got, err, want, wantErr)
	}
}

func TestTheLeastBusyInTheZoneIsChosen(t *testing.T) {
	b := NewBoard(Engineer{Code: "E1", Zone: "north"}, Engineer{Code: "E2", Zone: "north"})
	assign(t, b, Callout{ID: "a", Zone: "north"}, "E1", nil)
	assign(t, b, Callout{ID: "b", Zone: "north"}, "E2", nil)
	assign(t, b, Callout{ID: "b", Zone: "north"}, "", ErrDuplicate)
	assign(t, b, Callout{ID: "c", Zone: "south"}, "", ErrNobody)
}

func TestLoadIsLimited(t *testing.T) {
	b := NewBoard(Engineer{Code: "E1", Zone: "north"})
	for _, id := range []string{"a", "b", "c"} {
		assign(t, b, Callout{ID: id, Zone: "north"}, "E1", nil)
	}
	assign(t, b, Callout{ID: "d", Zone: "north"}, "", ErrNobody)
	if err := b.Close("a"); err != nil {
		t.Fatal(err)
	}
	assign(t, b, Callout{ID: "d", Zone: "north"}, "E1", nil)
}
