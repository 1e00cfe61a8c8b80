package store

import (
	"cmp"
	"context"
	"slices"
)

// KindConfigMap is the one kind of a set's members that has no UID.
const KindConfigMap = "ConfigMap"

// SetMember is something that a named set has applied.
type SetMember struct {
	Set  string `json:"set"`
	Kind string `json:"kind"`
	Name string `json:"name"`
	// UID tells it from a later one of the same name.
	UID string `json:"uid,omitempty"`
	// Takeover is the change that must succeed before the set may prune a cluster that it has not created.
	Takeover string `json:"takeover,omitempty"`
}

// SetMembers lists those of all of a project's sets.
func (q Queries) SetMembers(ctx context.Context, project string) ([]SetMember, error) {
	members, err := bodies[SetMember](ctx, q, `SELECT body FROM set_members WHERE project = $1`, project)
	slices.SortFunc(members, func(a, b SetMember) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Set, b.Set))
	})
	return members, err
}

// SaveSetMember inserts or replaces a member.
func (q Queries) SaveSetMember(ctx context.Context, project string, member SetMember) error {
	return q.exec(ctx, `INSERT INTO set_members (project, set_name, kind, name, body) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (project, kind, name, set_name) DO UPDATE SET body = excluded.body`,
		project, member.Set, member.Kind, member.Name, encode(member))
}

// DeleteSetMember takes something out of one set.
func (q Queries) DeleteSetMember(ctx context.Context, project string, member SetMember) error {
	return q.exec(ctx, `DELETE FROM set_members WHERE project = $1 AND set_name = $2 AND kind = $3 AND name = $4`,
		project, member.Set, member.Kind, member.Name)
}
