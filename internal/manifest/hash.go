package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// hashVersion names the canonical form below. Hashes are stored in clusters, so
// a change to the form needs a new version.
const hashVersion = "v1:"

// Hash returns the versioned SHA-256 of o's canonical JSON.
func (o Object) Hash() string {
	return hashVersion + Digest(map[string]any(o))
}

// Comparable reports whether a stored hash was made the way Hash makes them, so
// that a difference between the two means a difference in content.
func Comparable(hash string) bool {
	return strings.HasPrefix(hash, hashVersion) && len(hash) == len(hashVersion)+2*sha256.Size
}

// Digest returns the SHA-256, in hex, of the canonical JSON of a decoded value.
func Digest(value any) string {
	sum := sha256.Sum256(appendCanonical(make([]byte, 0, 2048), value))
	return hex.EncodeToString(sum[:])
}

// appendCanonical writes JSON with no white space, keys in byte order, numbers
// without exponent, and only quote, backslash and control characters escaped.
// It is not encoding/json, whose escapes have changed between Go releases.
func appendCanonical(out []byte, value any) []byte {
	switch v := value.(type) {
	case map[string]any:
		out = append(out, '{')
		keys := slices.AppendSeq(make([]string, 0, len(v)), maps.Keys(v))
		slices.Sort(keys)
		for _, key := range keys {
			if _, unset := v[key].(requiredZero); !unset {
				out = appendCanonical(append(appendString(comma(out), key), ':'), v[key])
			}
		}
		return append(out, '}')
	case []any:
		out = append(out, '[')
		for _, item := range v {
			out = appendCanonical(comma(out), item)
		}
		return append(out, ']')
	case string:
		return appendString(out, v)
	case float64:
		return strconv.AppendFloat(out, v, 'f', -1, 64)
	case nil, requiredZero:
		return append(out, "null"...)
	default: // booleans and integers
		return fmt.Append(out, v)
	}
}

func comma(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}

func appendString(out []byte, s string) []byte {
	out = append(out, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}
