package specs

import (
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"
)

// references matches the names of fields that name another object.
const references = `secret|configMap|class|account|claim|refs?$|namespace|^cluster|from$|issuer|^pod|node`

// BrokenImage is for a caller to make a pod fail with.
const BrokenImage = "example.com/broken:1"

// IsImage reports whether the field at a path holds an image.
func IsImage(path string) bool { return regexp.MustCompile(`(\.i|I)mage$`).MatchString(path) }

func ofFormat(format string) []string {
	return map[string][]string{
		"byte": {"YQ==", "Yg=="}, "date": {"2030-01-02", "2029-12-31"}, "date-time": {"2030-01-02T03:04:05Z", "2029-12-31T23:59:59Z"},
		"duration": {"1h", "24h"}, "email": {"a@example.com", "b@example.com"}, "hostname": {"a.example.com", "b.example.com"},
		"ipv4": {"192.0.2.1", "192.0.2.2"}, "ipv6": {"2001:db8::1", "2001:db8::2"}, "cidr": {"192.0.2.0/24", "2001:db8::/32"},
		"mac": {"02:00:00:00:00:01", "02:00:00:00:00:02"}, "uri": {"https://a.example.com", "https://b.example.com:8443/b?c=d"},
		"uuid": {"123e4567-e89b-42d3-a456-426614174000", "123e4567-e89b-42d3-a456-426614174001"},
	}[format]
}

// ofName goes by what fields of such a name usually hold.
func ofName(n node) []string {
	for _, hint := range []struct {
		name   string
		values []string
	}{
		{`images?$`, []string{"example.com/app:2", "example.com:5000/team/app:2.1", "example.com/app", "example.com/app@sha256:" + strings.Repeat("0123456789abcdef", 4)}},
		{`repository$|registry$`, []string{"example.com/app", "example.com:5000/team/app"}},
		{`version$|^tag$`, []string{"1.2.3", "2.0.0"}},
		{`schedule$|cron$`, []string{"30 2 * * *", "@weekly"}},
		{`timeZone$`, []string{"Europe/Paris", "UTC"}},
		{`urls?$|uris?$|endpoints?$`, ofFormat("uri")},
		{`hosts?$|hostnames?$|domains?$`, ofFormat("hostname")},
		{`emails?$`, ofFormat("email")},
		{`cidrs?$`, ofFormat("cidr")},
		{`paths?$|dir$|directory$`, []string{"/explore", "/explore/b"}},
		{`timeout$|interval$|duration$|period$`, ofFormat("duration")},
		{`size$|memory$|storage$`, []string{"2Gi", "1Gi"}},
	} {
		if n.isNamed(hint.name) {
			return hint.values
		}
	}
	return nil
}

func (s Source) texts(n node) []value {
	texts := ofFormat(n.schema.Format)
	if texts == nil {
		texts = ofName(n)
	}
	isFree := texts == nil
	if isFree {
		texts = []string{"explore-a", "explore-b"}
	}
	if sample, _ := n.sample.(string); sample != "" && n.schema.Format == "" {
		texts = append(slices.Clip(texts), nextNumber(sample))
	}
	if pattern, err := syntax.Parse(n.schema.Pattern, syntax.Perl); err == nil && n.schema.Pattern != "" {
		for range 3 {
			texts = append(slices.Clip(texts), matching(pattern, s.Rand))
		}
	}
	var bounds []string
	if shortest := ptr.Deref(n.schema.MinLength, 0); isFree && shortest > 1 && shortest <= maxBound {
		texts = append(texts, strings.Repeat("a", int(shortest)), strings.Repeat("b", int(shortest)))
	} else if shortest == 0 && n.required && !strings.HasSuffix(n.path, "[]") {
		bounds = append(bounds, "")
	}
	if longest := ptr.Deref(n.schema.MaxLength, maxBound+1); isFree && longest <= maxBound {
		bounds = append(bounds, strings.Repeat("c", int(longest)))
	}
	proposals := usable[string]
	if n.isNamed(references) {
		proposals = offline[string]
	}
	return slices.DeleteFunc(append(proposals(texts...), offline(bounds...)...), func(v value) bool { return !fits(n, v.json) })
}

// nextNumber raises the last number in a text, as from one version to the next.
func nextNumber(text string) string {
	found := regexp.MustCompile(`^(.*?)(\d{1,9})(\D*)$`).FindStringSubmatch(text)
	if found == nil {
		return text
	}
	number, _ := strconv.Atoi(found[2]) // it has at most nine digits
	return found[1] + strconv.Itoa(number+1) + found[3]
}

// matching returns a short text that the pattern is likely to match.
func matching(pattern *syntax.Regexp, r *rand.Rand) string {
	var text strings.Builder
	repeat := func(times int) {
		for range times {
			text.WriteString(matching(pattern.Sub[0], r))
		}
	}
	switch pattern.Op {
	case syntax.OpLiteral:
		return string(pattern.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCharClass:
		return inClass(pattern.Rune, r)
	case syntax.OpAlternate:
		return matching(pattern.Sub[r.IntN(len(pattern.Sub))], r)
	case syntax.OpCapture, syntax.OpConcat:
		for _, part := range pattern.Sub {
			text.WriteString(matching(part, r))
		}
	case syntax.OpQuest:
		repeat(r.IntN(2))
	case syntax.OpStar, syntax.OpPlus:
		repeat(1 + r.IntN(2))
	case syntax.OpRepeat:
		times := pattern.Min + r.IntN(3)
		if pattern.Max >= 0 {
			times = min(times, pattern.Max)
		}
		repeat(times)
	}
	return text.String()
}

// inClass prefers lower-case letters and digits. Ranges has the first and the last of each range.
func inClass(ranges []rune, r *rand.Rand) string {
	var plain []rune
	for _, c := range "abcdefghijklmnopqrstuvwxyz123456789" {
		for i := 0; i+1 < len(ranges); i += 2 {
			if ranges[i] <= c && c <= ranges[i+1] {
				plain = append(plain, c)
			}
		}
	}
	if plain == nil {
		return string(ranges[:min(1, len(ranges))])
	}
	return string(plain[r.IntN(len(plain))])
}
