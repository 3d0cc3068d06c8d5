package v1

// ConfigSource takes a value from a Secret in the plugin's namespace.
type ConfigSource struct {
	SecretValue SecretKey `json:"secretKeyRef"`
}

// SecretKey is one key of a Secret.
type SecretKey struct {
	Secret string `json:"name"`
	Key    string `json:"key"`
}

// ConfigPatch sets the part of a config at a JSON pointer.
type ConfigPatch struct {
	Path      string       `json:"path"`
	ValueFrom ConfigSource `json:"valueFrom"`
}

// NamespacedConfigSource takes a value from a Secret in any namespace.
type NamespacedConfigSource struct {
	SecretValue NamespacedSecretKey `json:"secretKeyRef"`
}

// NamespacedSecretKey is one key of a Secret in any namespace.
type NamespacedSecretKey struct {
	Namespace string `json:"namespace"`
	Secret    string `json:"name"`
	Key       string `json:"key"`
}

// NamespacedConfigPatch is a ConfigPatch from a Secret in any namespace.
type NamespacedConfigPatch struct {
	Path      string                 `json:"path"`
	ValueFrom NamespacedConfigSource `json:"valueFrom"`
}
