package wire

import "time"

// Secret describes one of a project's own secrets. Nothing ever returns its value.
type Secret struct {
	Name string `json:"name"`
	// Generation counts the values that it has had.
	Generation int         `json:"generation"`
	SetBy      string      `json:"set_by"`
	SetAt      time.Time   `json:"set_at"`
	UsedBy     []SecretUse `json:"used_by"`
}

// SecretUse is something that refers to a secret.
type SecretUse struct {
	Kind string `json:"kind" enum:"cluster,template,ConfigMap"`
	Name string `json:"name"`
	// Generation is the one that a cluster runs with. Outdated says that its next apply would change that.
	Generation int  `json:"generation,omitempty"`
	Outdated   bool `json:"outdated,omitempty"`
}

// Kinds of SecretUse.
const (
	UsedByCluster   = "cluster"
	UsedByTemplate  = "template"
	UsedByConfigMap = "ConfigMap"
)

func (u SecretUse) String() string { return u.Kind + " " + u.Name }

// SecretSet is the outcome of setting a secret.
type SecretSet struct {
	Secret
	// Changed is false if the secret already had that value.
	Changed bool `json:"changed"`
}
