package config

import "k8s.io/apimachinery/pkg/util/json"

// ProbeConfiguration tunes or removes a probe. What it leaves unset keeps the
// operator's value.
type ProbeConfiguration struct {
	// Enable keeps the probe, and false removes it. It is true by default, except
	// in a Go literal.
	// +optional
	// +kubebuilder:default=true
	Enable bool `json:"enable"`

	// InitialDelaySeconds is the wait before the first check.
	// +optional
	// +kubebuilder:validation:Minimum=0
	InitialDelaySeconds *int32 `json:"initialDelaySeconds,omitempty"`

	// TimeoutSeconds is how long a check may take.
	// +optional
	// +kubebuilder:validation:Minimum=1
	TimeoutSeconds *int32 `json:"timeoutSeconds,omitempty"`

	// PeriodSeconds is the time between checks.
	// +optional
	// +kubebuilder:validation:Minimum=1
	PeriodSeconds *int32 `json:"periodSeconds,omitempty"`

	// SuccessThreshold is how many checks in a row must pass after a failure.
	// Only a readiness probe may ask for more than 1.
	// +optional
	// +kubebuilder:validation:Minimum=1
	SuccessThreshold *int32 `json:"successThreshold,omitempty"`

	// FailureThreshold is how many checks in a row must fail.
	// +optional
	// +kubebuilder:validation:Minimum=1
	FailureThreshold *int32 `json:"failureThreshold,omitempty"`
}

// UnmarshalJSON applies the CRD's default for Enable, so that a file means the
// same with and without an API server.
func (p *ProbeConfiguration) UnmarshalJSON(data []byte) error {
	type plain ProbeConfiguration // without this method
	decoded := plain{Enable: true}
	if err := json.Unmarshal(data, &decoded); err != nil {
		return err
	}
	*p = ProbeConfiguration(decoded)
	return nil
}
