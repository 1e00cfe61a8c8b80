package wire

import "time"

// Roles of a token.
const (
	// RoleAdmin may do anything, in any project.
	RoleAdmin = "admin"
	// RoleMember may read and change its own project.
	RoleMember = "member"
	// RolePlanner may read its own project, and preview changes of it.
	RolePlanner = "planner"
	// RoleReader may read its own project.
	RoleReader = "reader"
)

// OwnerToken is the name of the token in CARAVAN_HOME.
const OwnerToken = "admin"

// TokenRequest asks for a token.
type TokenRequest struct {
	Name string `json:"name"`
	Role string `json:"role"`
	// LifetimeSeconds is 0 for a token that lasts as long as its maker's.
	LifetimeSeconds int64 `json:"lifetime_seconds,omitempty" minimum:"0" maximum:"3153600000"`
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
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// HasExpired is false for a token without an end.
func (t Token) HasExpired(now time.Time) bool {
	return !t.ExpiresAt.IsZero() && !now.Before(t.ExpiresAt)
}
