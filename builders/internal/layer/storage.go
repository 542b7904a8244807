package layer

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/builders/config"
)

// Storage returns upper on top of lower. Where upper takes the volume from
// elsewhere, only what lower says about mounting it stays.
func Storage(lower, upper config.StorageConfig) config.StorageConfig {
	merged := lower.DeepCopy()
	elsewhere := Exists(upper)
	switch {
	case Exists(lower) && lower.ClaimName != "" && upper.Type == "" && upper.ClaimName == "" && upper.Source == nil:
		// A size alone must not turn it into a new, empty claim. It stays, and is reported.
		merged.Type = config.StorageConfigTypeExisting
	case Exists(lower):
		elsewhere = upper.Source != nil || upper.ClaimName != "" || DescribesClaim(upper) || upper.Type != "" && !Exists(upper)
	}
	if elsewhere {
		merged.Type, merged.Source, merged.ClaimName = "", nil, ""
		merged.Size, merged.StorageClassName, merged.AccessModes = nil, nil, nil
	}
	if upper.Type == config.StorageConfigTypeTemplate {
		merged.ClaimName = ""
	}
	merge(merged, upper.DeepCopy())
	return *merged
}

// Exists reports whether the settings stand for a volume that is already there.
func Exists(s config.StorageConfig) bool {
	return s.Type == config.StorageConfigTypeExisting || s.Type == "" && (s.Source != nil || s.ClaimName != "" && !DescribesClaim(s))
}

// DescribesClaim reports whether the settings have a field of a new claim.
func DescribesClaim(s config.StorageConfig) bool {
	return s.Size != nil || s.StorageClassName != nil || len(s.AccessModes) > 0
}

// Claim puts settings on top of a claim or a claim template.
func Claim(spec *corev1.PersistentVolumeClaimSpec, upper config.StorageConfig) {
	merged := config.StorageConfig{StorageClassName: spec.StorageClassName, AccessModes: spec.AccessModes}
	merge(&merged, upper.DeepCopy())
	spec.StorageClassName, spec.AccessModes = merged.StorageClassName, merged.AccessModes
	if merged.Size != nil {
		spec.Resources.Requests = Map(spec.Resources.Requests, corev1.ResourceList{corev1.ResourceStorage: *merged.Size})
	}
}
