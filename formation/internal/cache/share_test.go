package cache

import (
	"net/http"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

func TestEachManagerHasOneHubOfItsOwn(t *testing.T) {
	elected, client := make(chan struct{}), &http.Client{}
	hub := HubOf(elected, client)
	runtime.GC()
	expect.Equal(t, "shared with the same manager", HubOf(elected, client) == hub, true)
	expect.Equal(t, "shared with one that has only the same client", HubOf(make(chan struct{}), client) == hub, false)
	expect.Equal(t, "shared with one that has other credentials", HubOf(elected, &http.Client{}) == hub, false)
}

func TestHubThatNobodyKeepsIsCollected(t *testing.T) {
	elected, client := make(chan struct{}), &http.Client{}
	hub := weak.Make(HubOf(elected, client))
	for deadline := time.Now().Add(10 * time.Second); ; runtime.GC() {
		_, listed := hubs.Load(managerID{elected, weak.Make(client)})
		if !listed && hub.Value() == nil {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("the Hub is still there: listed %t, alive %t", listed, hub.Value() != nil)
		}
	}
	expect.Equal(t, "the manager gets a new Hub", HubOf(elected, client) != nil, true)
}
