package resources

import "github.com/formation-sdk/formation/internal/manifest"

// Unmarshal decodes JSON that a user may have written, such as an annotation's, into the value that
// into points to. Field names are case-sensitive, as everywhere in Kubernetes.
//
// It returns an error for a resource.Quantity with more than 1000 digits, or an exponent beyond 1000.
// Other decoders spend hours on one such as 1e-999999999. Such text in a field of another type is kept.
func Unmarshal(data []byte, into any) error { return manifest.Unmarshal(data, into) }
