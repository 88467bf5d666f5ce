package gallery

import "testing"

func TestProbeTokenDoesNotFollowFromTheClock(t *testing.T) {
	g, _, id := seaside()
	share(t, g, id)
	replica, _, replicaID := seaside()
	if _, err := g.Open(share(t, replica, replicaID)); err == nil {
		t.Fatal("a token from another gallery with the same clock opens the album")
	}
}
