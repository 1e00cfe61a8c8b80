package wire

import "time"

// Rotations describes the control plane's own secret key and CA.
type Rotations struct {
	Key SecretKeyStatus `json:"key"`
	CA  CAStatus        `json:"ca"`
}

// SecretKeyStatus describes the key that encrypts what the control plane stores.
type SecretKeyStatus struct {
	Fingerprint string    `json:"fingerprint"`
	RotatedAt   time.Time `json:"rotated_at,omitzero"`
	// Unfinished says that some records may still be sealed with the key before.
	Unfinished bool `json:"unfinished,omitempty"`
}

// SecretKeyRotated says what a rotation of the key has done.
type SecretKeyRotated struct {
	SecretKeyStatus
	// Resumed is set if it has only finished one that was cut short.
	Resumed bool `json:"resumed,omitempty"`
	// Records and Backups count what was sealed again.
	Records int `json:"records"`
	Backups int `json:"backups"`
	// OldNotes lists the clusters of which some node may still have a note that the old key has sealed.
	OldNotes []string `json:"old_notes,omitempty"`
	// FileRewritten says that the old key is gone from the key file.
	FileRewritten bool `json:"file_rewritten"`
}

// The steps of a rotation of the control plane's CA.
const (
	// CATrust makes a new CA, and trusts it beside the old one.
	CATrust = "trust"
	// CAIssue has the new one sign, and moves the agents to it.
	CAIssue = "issue"
	// CADrop ends the trust in the old one.
	CADrop = "drop"
	// CAReadmit trusts the old one again, for the nodes that were left behind.
	CAReadmit = "readmit"
)

// CARequest asks for one step.
type CARequest struct {
	Step string `json:"step" enum:"trust,issue,drop,readmit"`
	// LeaveBehind lets a drop cut off the nodes that have not moved.
	LeaveBehind bool `json:"leave_behind,omitempty"`
}

// CAStatus describes the CA that agents and workers know each other by.
type CAStatus struct {
	// Phase is trust or issue during a rotation, and otherwise empty.
	Phase     string    `json:"phase,omitempty"`
	ChangedAt time.Time `json:"changed_at,omitzero"`
	// Fingerprint is the SHA-256 of the certificate of the CA that signs, and Ends is when that ends.
	Fingerprint string    `json:"fingerprint"`
	Ends        time.Time `json:"ends"`
	// Certificates has, in PEM, each CA that is trusted.
	Certificates string `json:"certificates"`
	// Behind lists the nodes that have yet to move. Without a phase, they are cut off.
	Behind []NodeBehind `json:"behind,omitempty"`
}

// NodeBehind is a node that has not been heard with a certificate of the new CA.
type NodeBehind struct {
	Project string `json:"project"`
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
	Why     string `json:"why"`
}
