package main

import (
	"strings"
	"testing"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

func TestDemoShowsEveryOutcome(t *testing.T) {
	expect.FullRun(t, "it starts a cluster")
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	rest := out.String()
	for _, want := range []string{
		"Reconciling", "├─ database", "job/shop-migrate", "2 web pods and 1 worker pod are available",
		"is a new run", "2 web pods run " + secondImage, `it says "` + greeting + `" again`, `"shop-worker" not found`,
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, &out)
		}
	}
}
