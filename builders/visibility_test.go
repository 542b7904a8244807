package builders

import (
	"strings"
	"testing"
)

func FuzzPatternMeansTheSameWithASlash(f *testing.F) {
	for _, seed := range []string{"web.app", "a.b.c", "*/*", "a/b.c", "a/b/c", ".", "we*b.app", "é.a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, valid := parsePattern(text)
		if !valid {
			return
		}
		for _, side := range []string{p.pod, p.container} {
			if side == "" || side != wildcard && strings.ContainsAny(side, "*/ ") {
				t.Errorf("%q is taken for %+v", text, p)
			}
		}
		if again, valid := parsePattern(p.pod + "/" + p.container); !valid || again != p {
			t.Errorf("%q is %+v, and with a slash %+v", text, p, again)
		}
	})
}
