package child

import (
	"sync"
	"time"
)

// claimListMaxAge is how long a list of claims may stand in for another.
const claimListMaxAge = 2 * time.Second

// ClaimNames remembers one engine's latest live list of a namespace's claims. Each new password
// needs such a list, so a thousand new owners would otherwise list a thousand claims each.
// The nil value remembers nothing.
type ClaimNames struct {
	mu        sync.Mutex
	namespace string
	began     time.Time
	names     []string
}

func (n *ClaimNames) note(namespace string, began time.Time, names []string) {
	if n == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.namespace, n.began, n.names = namespace, began, names
}

// listedAfter returns the names of a recent list that began after t, if there is one.
func (n *ClaimNames) listedAfter(namespace string, t time.Time) (names []string, found bool) {
	if n == nil {
		return nil, false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.names, n.namespace == namespace && n.began.After(t) && time.Since(n.began) < claimListMaxAge
}
