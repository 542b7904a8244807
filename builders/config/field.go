package config

// A Field is a group of settings that an author can forbid, with a workload
// builder's WithForbidden.
type Field string

const (
	// FieldReplicas is the number of pods.
	FieldReplicas Field = "replicas"
	// FieldMetadata is the pods' labels and annotations.
	FieldMetadata Field = "metadata"
	// FieldServiceAccount is the account that the pods run as.
	FieldServiceAccount Field = "serviceAccount"
	// FieldScheduling is the node selector, affinity, tolerations, topology spread,
	// priority class and grace period.
	FieldScheduling Field = "scheduling"
	// FieldImage is images, their pull policy and their pull secrets.
	FieldImage Field = "image"
	// FieldEnv is environment variables and their sources.
	FieldEnv Field = "env"
	// FieldResources is requests and limits.
	FieldResources Field = "resources"
	// FieldProbes is the three probes.
	FieldProbes Field = "probes"
	// FieldStorage is all volumes.
	FieldStorage Field = "storage"
	// FieldHostPath is volumes that are a path on the node.
	FieldHostPath Field = "hostPath"
	// FieldSecrets is every variable, volume and pull secret that names a Secret.
	// Unless it is forbidden, a user can have the pods read any Secret in their namespace.
	FieldSecrets Field = "secrets"
)
