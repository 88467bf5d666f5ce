// Package preview shows the installer what a site will do.
package preview

import (
	"fmt"
	"strings"

	"example.com/dripline/plan"
	"example.com/dripline/site"
)

// Timetable lists the runs of a site file, one to a line.
func Timetable(path string) (string, error) {
	s, err := site.Load(path)
	if err != nil {
		return "", err
	}
	runs, err := plan.Day(s.Start, s.Zones)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	for _, r := range runs {
		fmt.Fprintf(&b, "%02d:%02d %s\n", r.Start/60, r.Start%60, r.Zone)
	}
	return b.String(), nil
}
