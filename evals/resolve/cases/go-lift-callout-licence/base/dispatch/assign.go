package dispatch

// Assign opens a callout and returns the code of its engineer.
func (b *Board) Assign(c Callout) (string, error) {
	if _, ok := b.open[c.ID]; ok {
		return "", ErrDuplicate
	}
	best, least := "", MaxLoad
	for _, e := range b.engineers {
		if e.Zone != c.Zone {
			continue
		}
		if load := b.Load(e.Code); load < least {
			best, least = e.Code, load
		}
	}
	if best == "" {
		return "", ErrNobody
	}
	b.open[c.ID] = job{c, best}
	return best, nil
}
