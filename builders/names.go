package builders

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

// What this file derives is stored in clusters. A change would orphan objects,
// break selectors or restart pods.

const (
	// The selector has keys of its own, so that every other label is free to change.
	kindLabel     = "formation/kind"
	workloadLabel = "formation/workload"

	nameLabel     = "app.kubernetes.io/name"
	instanceLabel = "app.kubernetes.io/instance"
	versionLabel  = "app.kubernetes.io/version"

	digestLength = 10
)

// shorten replaces the end of a name that is too long by a digest of all of it.
func shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return strings.TrimRight(name[:limit-digestLength-1], "-.") + "-" + hex.EncodeToString(sum[:])[:digestLength]
}

func labelValue(name string) string { return shorten(name, content.LabelValueMaxLength) }

// dnsLabel joins the letters and digits of a text with dashes.
func dnsLabel(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	return shorten(strings.Join(words, "-"), content.DNS1123LabelMaxLength)
}

// imageVersion returns an image's tag, if it has one that can be a label's value.
func imageVersion(image string) string {
	image, _, _ = strings.Cut(image, "@")
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	if len(content.IsLabelValue(tag)) > 0 {
		return ""
	}
	return tag
}
