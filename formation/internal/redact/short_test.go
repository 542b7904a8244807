package redact

import (
	"testing"

	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/kinds"
)

func TestShortValueIsBlankedWhereItIsAWordOfItsOwn(t *testing.T) {
	for name, c := range map[string]struct{ value, text, want string }{
		"alone":                 {"12345", "12345", "[redacted]"},
		"between signs":         {"1234", `pin=1234, "1234" (a_1234).`, `pin=[redacted], "[redacted]" (a_[redacted]).`},
		"inside a word":         {"1234", "01234 12345 a1234 é1234", "01234 12345 a1234 é1234"},
		"after a false start":   {"11", "111 11", "111 [redacted]"},
		"one byte":              {"7", "got 7 of 17", "got [redacted] of 17"},
		"with signs at its end": {"!a!", "x!a!y", "x[redacted]y"},
		"after an escape":       {"1234", `"a\n1234"`, `"a\n[redacted]"`},
		"with no spaces around": {"1234", "密码1234错误", "密码[redacted]错误"},
		"with a newline":        {"1234\n", "got 1234.", "got [redacted]."},
		"base64":                {"12345", "got MTIzNDU=", "got [redacted]"},
		"as bytes":              {"123", "got [49 50 51] or 313233", "got [redacted] or [redacted]"},
		"in a URL":              {"a&b", "?pin=a%26b", "?pin=[redacted]"},
		"part of the blank":     {"redacted", "[redacted] redacted", "[redacted] [redacted]"},
	} {
		t.Run(name, func(t *testing.T) {
			expect.Equal(t, "text", From(secret(c.value), c.text), c.want)
		})
	}
}

func TestProgressKeepsItsCounts(t *testing.T) {
	var s Secrets
	for _, value := range []string{"1", "10", "123"} {
		s.Note(kinds.Secret, secret(value))
	}
	expect.Equal(t, "text", s.RedactProgress("1 of 10 pods take 123"), "1 of 10 pods take [redacted]")
}
