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

// Token says who a bearer is.
type Token struct {
	Name      string    `json:"name"`
	Project   string    `json:"project"`
	Role      string    `json:"role"`
	CreatedAt time.Time `json:"created_at,omitzero"`
}
