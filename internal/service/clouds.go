package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"caravan/internal/cluster"
	"caravan/internal/cluster/cloud"
	"caravan/internal/problem"
	"caravan/internal/provider/openstack"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const maxClouds = 50

// Clouds keeps the projects' clouds. No method returns a secret.
type Clouds struct {
	store    *store.Store
	provider *openstack.Provider
}

// List returns the project's clouds.
func (c *Clouds) List(ctx context.Context, who Caller) ([]cloud.Cloud, error) {
	clouds, err := c.store.Clouds(ctx, who.Project)
	if err != nil {
		return nil, err
	}
	listed := []cloud.Cloud{}
	for _, record := range clouds {
		if err := count(ctx, c.store.Queries, &record); err != nil {
			return nil, err
		}
		listed = append(listed, record)
	}
	return listed, nil
}

func count(ctx context.Context, q store.Queries, record *cloud.Cloud) error {
	claims, err := q.ClaimsIn(ctx, record.Project, record.Name)
	for _, claim := range claims {
		switch {
		case claim.IsGone:
		case claim.IsReleased():
			record.Leaving++
		case claim.Kind == store.ServerClaim:
			record.Servers++
		case claim.Kind == store.VolumeClaim:
			record.Volumes++
		}
	}
	return err
}

func isInUse(record cloud.Cloud) bool { return record.Servers+record.Volumes+record.Leaving > 0 }

// Add stores a cloud once its login has worked. One of the same name gets the new login.
func (c *Clouds) Add(ctx context.Context, who Caller, name string, access cloud.Access) (cloud.Cloud, error) {
	record := cloud.Cloud{Name: name, Project: who.Project, Login: access.Identity, AddedBy: who.Name, AddedAt: time.Now().UTC()}
	if err := who.Require(wire.RoleMember); err != nil {
		return record, err
	}
	problems := access.Check()
	cluster.CheckName(&problems, "name", name)
	if len(problems) > 0 {
		return record, problems
	}
	var err error
	if record.ProjectID, err = c.provider.LogIn(ctx, access); err != nil {
		return record, err
	}
	return record, c.store.Write(ctx, "clouds/"+who.Project, func(q store.Queries) error {
		if err := checkRoomForCloud(ctx, q, record); err != nil {
			return err
		}
		return q.SaveCloud(ctx, record, access)
	})
}

// checkRoomForCloud also refuses to point a name elsewhere, where Caravan would take its servers for gone.
func checkRoomForCloud(ctx context.Context, q store.Queries, record cloud.Cloud) error {
	earlier, err := q.FindCloud(ctx, record.Project, record.Name)
	if errors.Is(err, store.ErrNotFound) {
		others, err := q.Clouds(ctx, record.Project)
		if len(others) >= maxClouds {
			return problem.New(fmt.Sprintf("the project has %d clouds, which is the most", maxClouds), "remove some")
		}
		return err
	}
	if err == nil {
		err = count(ctx, q, &earlier)
	}
	if isInUse(earlier) && (earlier.ProjectID != record.ProjectID || earlier.Login.Region != record.Login.Region) {
		return refuse(Conflict, "cloud %s is in use, and this login is for another project or region; give it another name", record.Name)
	}
	return err
}

// Check tries a cloud.
func (c *Clouds) Check(ctx context.Context, who Caller, name string, question wire.CloudQuestion) (wire.CloudReport, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return wire.CloudReport{}, err
	}
	record, err := c.store.FindCloud(ctx, who.Project, name)
	if err != nil {
		return wire.CloudReport{}, err
	}
	return c.provider.Check(ctx, record, question), nil
}

// Remove forgets a cloud in which Caravan has nothing; with force, along with all that it has there.
func (c *Clouds) Remove(ctx context.Context, who Caller, name string, force bool) error {
	if err := who.Require(wire.RoleMember); err != nil {
		return err
	}
	return c.store.Write(ctx, "clouds/"+who.Project, func(q store.Queries) error {
		record, err := q.FindCloud(ctx, who.Project, name)
		if err == nil {
			err = count(ctx, q, &record)
		}
		if err != nil {
			return err
		}
		if isInUse(record) && !force {
			return refuse(Conflict, "cloud %s has %s and %s, and %d yet to be removed; delete them first, or pass --force if the cloud is gone",
				name, wire.Plural(record.Servers, "server"), wire.Plural(record.Volumes, "volume"), record.Leaving)
		}
		return q.DeleteCloud(ctx, who.Project, name)
	})
}
