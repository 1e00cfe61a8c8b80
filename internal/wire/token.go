package wire

import "time"

// Roles of a token.
const (
	// RoleAdmin may do anything, in any project.
	RoleAdmin = "admin"
	// RoleMember may read and change its own project.
	RoleMember = "member"
	// RoleReader may read its own project.
	RoleReader = "reader"
)

// OwnerToken is the name of the token in CARAVAN_HOME.
const OwnerToken = "admin"

// TokenRequest asks for a token.
type TokenRequest struct {
	Name string `json:"name"`
	Role string `json:"role"`
}

// NewToken is a token with its secret.
type NewToken struct {
	Token
	Secret string `json:"token"`
}

// Token says who a bearer is.
type Token struct {
	Name      string    `json:"name"`
	Project   string    `json:"project"`
	Role      string    `json:"role"`
	CreatedAt time.Time `json:"created_at,omitzero"`
}
