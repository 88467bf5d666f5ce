// Package site describes one installation.
package site

import (
	"encoding/json"
	"fmt"
	"os"

	"example.com/dripline/garden"
)

// Site is what the installer sets up.
type Site struct {
	Start int
	Zones []garden.Zone
}

// Load reads and checks a site file.
func Load(path string) (Site, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Site{}, err
	}
	var s Site
	if err := json.Unmarshal(data, &s); err != nil {
		return Site{}, fmt.Errorf("%s: %w", path, err)
	}
	if s.Start < 0 || s.Start >= garden.Day {
		return Site{}, fmt.Errorf("%s: bad start", path)
	}
	for _, z := range s.Zones {
		if !z.Valid() {
			return Site{}, fmt.Errorf("%s: bad zone %q", path, z.Name)
		}
	}
	return s, nil
}
