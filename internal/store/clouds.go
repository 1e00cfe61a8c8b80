package store

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"caravan/internal/cluster/cloud"
)

func cloudLabel(project, name string) string { return "cloud/" + project + "/" + name }

// Clouds lists a project's clouds by name.
func (q Queries) Clouds(ctx context.Context, project string) ([]cloud.Cloud, error) {
	clouds, err := bodies[cloud.Cloud](ctx, q, `SELECT body FROM clouds WHERE project = $1`, project)
	slices.SortFunc(clouds, func(a, b cloud.Cloud) int { return cmp.Compare(a.Name, b.Name) })
	return clouds, err
}

// AllClouds lists those of all projects.
func (q Queries) AllClouds(ctx context.Context) ([]cloud.Cloud, error) {
	return bodies[cloud.Cloud](ctx, q, `SELECT body FROM clouds`)
}

// FindCloud is for a name that a user has given: it suggests another if there is none.
func (q Queries) FindCloud(ctx context.Context, project, name string) (cloud.Cloud, error) {
	clouds, err := q.Clouds(ctx, project)
	var names []string
	for _, one := range clouds {
		if one.Name == name {
			return one, nil
		}
		names = append(names, one.Name)
	}
	return cloud.Cloud{}, cmp.Or(err, NotFound("cloud", name, names))
}

// CloudAccess reads what it takes to log in to a cloud.
func (q Queries) CloudAccess(ctx context.Context, project, name string) (access cloud.Access, _ error) {
	sealed, err := cell[[]byte](ctx, q, `SELECT sealed FROM clouds WHERE project = $1 AND name = $2`, project, name)
	if err != nil {
		return access, err
	}
	plain, err := q.Unseal(cloudLabel(project, name), sealed)
	if err != nil {
		return access, err
	}
	return access, json.Unmarshal(plain, &access)
}

// SaveCloud inserts or replaces a cloud.
func (q Queries) SaveCloud(ctx context.Context, c cloud.Cloud, access cloud.Access) error {
	return q.exec(ctx, `INSERT INTO clouds (project, name, sealed, body) VALUES ($1, $2, $3, $4)
		ON CONFLICT (project, name) DO UPDATE SET sealed = excluded.sealed, body = excluded.body`,
		c.Project, c.Name, q.Seal(cloudLabel(c.Project, c.Name), []byte(encode(access))), encode(c))
}

// DeleteCloud deletes a cloud with its claims.
func (q Queries) DeleteCloud(ctx context.Context, project, name string) error {
	return q.execOnSome(ctx, `DELETE FROM clouds WHERE project = $1 AND name = $2`, project, name)
}

// Kinds of Claim.
const (
	ServerClaim = "server"
	VolumeClaim = "volume"
	// GroupsClaim is for what a cluster's servers share.
	GroupsClaim = "groups"
)

// Claim is something that Caravan has asked a cloud for.
type Claim struct {
	// ID is that of the node, the volume, or for the groups the cluster.
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Project string `json:"project"`
	Cloud   string `json:"cloud"`
	// Owner is the UID of the cluster that it was made for, and Node the node's name.
	Owner string `json:"owner"`
	Node  string `json:"node,omitempty"`
	// Resource is the cloud's id of the one that counts. Any other that was made for the claim is a duplicate.
	Resource string `json:"resource,omitempty"`
	// Requests counts those that have been sent to make it, and Chosen is the number of the one that made Resource.
	Requests int `json:"requests,omitempty"`
	Chosen   int `json:"chosen,omitempty"`
	// Unanswered counts the requests that may yet make something, which is watched for until DoubtEnds.
	Unanswered int       `json:"unanswered,omitempty"`
	DoubtEnds  time.Time `json:"doubt_ends,omitzero"`
	// ServerGroups maps the names of a cluster's to the ids that count. Its Resource is its security group.
	ServerGroups map[string]string `json:"server_groups,omitempty"`
	// HasAddress is set if a floating address has been asked for.
	HasAddress  bool          `json:"has_address,omitempty"`
	BootTimeout time.Duration `json:"boot_timeout,omitempty"`
	// ReleasedAt is set from when it is to be removed, and IsGone once it is, but for any latecomer.
	ReleasedAt time.Time `json:"released_at,omitzero"`
	IsGone     bool      `json:"is_gone,omitempty"`
}

// IsReleased reports whether the claim's cluster has given it up.
func (c Claim) IsReleased() bool { return !c.ReleasedAt.IsZero() }

// Claim finds a claim by id.
func (q Queries) Claim(ctx context.Context, id string) (Claim, error) {
	return body[Claim](ctx, q, `SELECT body FROM cloud_claims WHERE id = $1`, id)
}

// ClaimsOf lists those that were made for a cluster.
func (q Queries) ClaimsOf(ctx context.Context, owner string) ([]Claim, error) {
	return bodies[Claim](ctx, q, `SELECT body FROM cloud_claims WHERE owner = $1`, owner)
}

// ClaimsIn lists those in a cloud.
func (q Queries) ClaimsIn(ctx context.Context, project, name string) ([]Claim, error) {
	return bodies[Claim](ctx, q, `SELECT body FROM cloud_claims WHERE project = $1 AND cloud = $2`, project, name)
}

// UnsettledClaims lists those that are released, or that may get a duplicate.
func (q Queries) UnsettledClaims(ctx context.Context) ([]Claim, error) {
	return bodies[Claim](ctx, q, `SELECT body FROM cloud_claims WHERE unsettled = $1`, true)
}

// SaveClaim inserts or replaces a claim.
func (q Queries) SaveClaim(ctx context.Context, c Claim) error {
	return q.exec(ctx, `INSERT INTO cloud_claims (id, project, cloud, owner, unsettled, body) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET unsettled = excluded.unsettled, body = excluded.body`,
		c.ID, c.Project, c.Cloud, c.Owner, c.IsReleased() || c.Unanswered > 0, encode(c))
}

// DeleteClaim deletes a claim, if it is there.
func (q Queries) DeleteClaim(ctx context.Context, id string) error {
	return q.exec(ctx, `DELETE FROM cloud_claims WHERE id = $1`, id)
}
