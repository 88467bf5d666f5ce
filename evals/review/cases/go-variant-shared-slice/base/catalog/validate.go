package catalog

import (
	"fmt"
	"regexp"
)

const (
	maxOptions = 5
	maxValues  = 6
)

var codePattern = regexp.MustCompile(`^[A-Z0-9]{1,8}$`)

// Validate reports the first thing that is wrong with a product.
func (p Product) Validate() error {
	if !codePattern.MatchString(p.Code) || p.Price <= 0 {
		return fmt.Errorf("product %q: bad code or price", p.Code)
	}
	if len(p.Options) > maxOptions {
		return fmt.Errorf("product %s: more than %d options", p.Code, maxOptions)
	}
	for _, o := range p.Options {
		if len(o.Values) == 0 || len(o.Values) > maxValues {
			return fmt.Errorf("product %s: %s needs 1 to %d values", p.Code, o.Name, maxValues)
		}
		seen := map[string]bool{}
		for _, v := range o.Values {
			if !codePattern.MatchString(v.Code) || seen[v.Code] || v.Surcharge < 0 {
				return fmt.Errorf("product %s: bad value %q in %s", p.Code, v.Code, o.Name)
			}
			seen[v.Code] = true
		}
	}
	return nil
}
