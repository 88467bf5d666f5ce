package wages

import (
	"errors"
	"testing"
	"time"

	"example.com/orchardpay/shift"
)

func day(hours time.Duration) shift.Shift {
	in := time.Date(2024, 9, 9, 7, 0, 0, 0, time.UTC)
	return shift.Shift{In: in, Out: in.Add(hours * time.Hour)}
}

func TestWeek(t *testing.T) {
	if got, err := Week([]shift.Shift{day(8), day(4)}, 1400); err != nil || got != 16800 {
		t.Fatalf("got %d, %v", got, err)
	}
	if _, err := Week([]shift.Shift{day(0)}, 1400); !errors.Is(err, shift.ErrInvalid) {
		t.Fatalf("got %v", err)
	}
}
