// Package wages turns paid time into money.
package wages

import (
	"fmt"
	"time"

	"example.com/orchardpay/shift"
)

// Week returns the wage for some shifts at an hourly rate, rounded up to a cent.
func Week(shifts []shift.Shift, hourly int) (int, error) {
	var paid time.Duration
	for i, s := range shifts {
		if err := s.Validate(); err != nil {
			return 0, fmt.Errorf("shift %d: %w", i+1, err)
		}
		paid += s.Paid()
	}
	return (int(paid/time.Minute)*hourly + 59) / 60, nil
}
