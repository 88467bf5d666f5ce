package shift

import (
	"errors"
	"testing"
	"time"
)

func lasting(minutes int) Shift {
	in := time.Date(2024, 9, 9, 7, 0, 0, 0, time.UTC)
	return Shift{In: in, Out: in.Add(time.Duration(minutes) * time.Minute)}
}

func TestPaidIsRounded(t *testing.T) {
	cases := []struct {
		shift Shift
		want  time.Duration
	}{
		{lasting(480), 480 * time.Minute},
		{lasting(487), 480 * time.Minute},
		{lasting(488), 495 * time.Minute},
	}
	for i, c := range cases {
		if got := c.shift.Paid(); got != c.want {
			t.Errorf("case %d: got %v, want %v", i, got, c.want)
		}
	}
}

func TestValidate(t *testing.T) {
	if err := lasting(840).Validate(); err != nil {
		t.Fatal(err)
	}
	for _, minutes := range []int{-5, 0, 841} {
		if err := lasting(minutes).Validate(); !errors.Is(err, ErrInvalid) {
			t.Errorf("%d minutes: got %v", minutes, err)
		}
	}
}
