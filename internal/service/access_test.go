package service_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "caravan/internal/engine/enginetest"
	"caravan/internal/service"
	"caravan/internal/service/servicetest"
	"caravan/internal/store"
	"caravan/internal/wire"
)

var (
	admin   = servicetest.As(wire.RoleAdmin)
	member  = servicetest.As(wire.RoleMember)
	planner = servicetest.As(wire.RolePlanner)
	reader  = servicetest.As(wire.RoleReader)
)

func reasonOf(err error) service.Reason {
	if refusal, ok := errors.AsType[*service.Refusal](err); ok {
		return refusal.Reason
	}
	return 0
}

// leastRoles lists the methods that are not a member's. A new one has to refuse a planner, or be named here.
var leastRoles = map[string]string{
	wire.RoleReader: `Clusters.List Clusters.Show Clusters.File Clusters.Logs Changes.List Changes.Follow Changes.Checks
		Templates.List Templates.Show Templates.Export Scripts.List Scripts.Render Scripts.Logs Hosts.List
		Clusters.Health Clusters.Watched Clusters.Targets
		Images.Search Images.Show Images.Resolve Images.Download Images.CheckFile Images.CheckFiles
		Volumes.List Volumes.Snapshots Keys.List Notifications.List Notifications.Deliveries Clusters.FollowLogs
		Audit.List Audit.Record Changes.Pending Backups.List Backups.Show Secrets.List Clouds.List
		Sessions.Link Sessions.Begin Clusters.Fleet Clusters.Glance Changes.PlanSummary Changes.Choices Changes.ByKey
		Plugins.Labels Jobs.List Jobs.Show Jobs.Follow JobLibrary.List JobLibrary.Show
		Reactor.Status Reactor.Registers Reactor.Explain Reactor.Actions Reactor.LastEvents Reactor.EventsAfter`,
	wire.RolePlanner: `Changes.Plan Clusters.FileToEdit`,
	wire.RoleAdmin: `Tokens.List Tokens.Create Tokens.Revoke Clusters.CatchUp Templates.DeleteDefaults Flavors.Set Flavors.Delete
		Plugins.SetLabels
		Notifications.Test Notifications.Delete Rotations.Show Rotations.RotateKey Rotations.RotateCA
		Syncs.Start Syncs.Show Syncs.SetSchedule Syncs.Schedules Syncs.DeleteSchedule Reactor.Load Reactor.Unload Reactor.SetPaused`,
}

func TestEveryMethodRefusesAWeakerRoleBeforeItDoesAnything(t *testing.T) {
	checked := 0
	// The parts have no dependencies here, so one that went on would panic.
	for part := range reflect.TypeFor[service.Service]().Fields() {
		for method := range part.Type.Methods() {
			name := part.Name + "." + method.Name
			takesCaller := method.Type.NumIn() > 2 && method.Type.In(2) == reflect.TypeFor[service.Caller]()
			if !takesCaller || slices.Contains(strings.Fields(leastRoles[wire.RoleReader]), name) {
				continue
			}
			weaker := planner
			if slices.Contains(strings.Fields(leastRoles[wire.RolePlanner]), name) {
				weaker = reader
			}
			if slices.Contains(strings.Fields(leastRoles[wire.RoleAdmin]), name) {
				weaker = member
			}
			args := []reflect.Value{reflect.New(part.Type.Elem()), reflect.ValueOf(t.Context()), reflect.ValueOf(weaker)}
			for i := len(args); i < method.Type.NumIn(); i++ {
				args = append(args, reflect.Zero(method.Type.In(i)))
			}
			results := method.Func.Call(args)
			err, _ := results[len(results)-1].Interface().(error)
			assert.Equal(t, service.Forbidden, reasonOf(err), name)
			checked++
		}
	}
	require.Greater(t, checked, 40)
}

func TestOnlyAnAdminActsInAnotherProject(t *testing.T) {
	f := servicetest.New(t)
	secrets := map[string]string{}
	for _, role := range []string{wire.RoleAdmin, wire.RoleMember} {
		token, err := f.Tokens.Create(t.Context(), admin, wire.TokenRequest{Name: "a-" + role, Role: role})
		require.NoError(t, err)
		secrets[role] = token.Secret
	}

	who, err := f.Tokens.Authenticate(t.Context(), secrets[wire.RoleAdmin], "other")
	require.NoError(t, err)
	assert.Equal(t, "other", who.Project)
	_, err = f.Tokens.Authenticate(t.Context(), secrets[wire.RoleMember], "other")
	assert.Equal(t, service.Forbidden, reasonOf(err))

	require.NoError(t, f.Tokens.Revoke(t.Context(), admin, "a-member"))
	for _, secret := range []string{secrets[wire.RoleMember], ""} {
		_, err = f.Tokens.Authenticate(t.Context(), secret, "")
		assert.Equal(t, service.Unauthenticated, reasonOf(err))
	}
}

func TestAMemberStaysOffLocalNodes(t *testing.T) {
	f := running(t)
	_, err := f.Changes.Request(t.Context(), member, "c", wire.ChangeRequest{Request: fake.Scale(fake.Voter, 5)})
	assert.Equal(t, service.Forbidden, reasonOf(err))
	_, err = f.Applier.Apply(t.Context(), member, files(quorumFile(5)))
	assert.Equal(t, service.Forbidden, reasonOf(err))
	_, err = f.Clusters.Exec(t.Context(), member, "c", wire.ExecRequest{Args: []string{"true"}})
	assert.Equal(t, service.Forbidden, reasonOf(err))
	_, err = f.Keys.Change(t.Context(), member, wire.KeyChange{Match: "*", State: store.KeyRejected})
	assert.Equal(t, service.Forbidden, reasonOf(err))
	assert.Len(t, f.World.Nodes(), 3)
}

func TestAProjectSeesOnlyItsOwnClusters(t *testing.T) {
	f := running(t)
	stranger := reader
	stranger.Project = "other"
	listed, err := f.Clusters.List(t.Context(), stranger, false)
	require.NoError(t, err)
	assert.Empty(t, listed)
	_, err = f.Clusters.Show(t.Context(), stranger, "c", false)
	assert.ErrorIs(t, err, store.ErrNotFound)
	_, err = f.Clusters.List(t.Context(), stranger, true)
	assert.Equal(t, service.Forbidden, reasonOf(err))
}

func TestATokenExpiresAndMakesNoneThatOutlastsIt(t *testing.T) {
	f := servicetest.New(t)
	brief, err := f.Tokens.Create(t.Context(), admin, wire.TokenRequest{Name: "brief", Role: wire.RoleAdmin, LifetimeSeconds: 3600})
	require.NoError(t, err)
	who, err := f.Tokens.Authenticate(t.Context(), brief.Secret, "")
	require.NoError(t, err)

	_, err = f.Tokens.Create(t.Context(), who, wire.TokenRequest{Name: "long", Role: wire.RoleReader, LifetimeSeconds: 7200})
	assert.ErrorContains(t, err, "would outlast yours")
	heir, err := f.Tokens.Create(t.Context(), who, wire.TokenRequest{Name: "heir", Role: wire.RoleReader})
	require.NoError(t, err)
	assert.WithinDuration(t, brief.ExpiresAt, heir.ExpiresAt, 0)

	brief.ExpiresAt = time.Now()
	require.NoError(t, f.Store.SaveToken(t.Context(), brief.Token, brief.Secret))
	_, err = f.Tokens.Authenticate(t.Context(), brief.Secret, "")
	assert.Equal(t, service.Unauthenticated, reasonOf(err))
	assert.ErrorContains(t, err, "expired at")
}

func TestAPlannerPreviewsAllButAnAdoption(t *testing.T) {
	f := running(t)
	reply, err := f.Changes.Request(t.Context(), planner, "c", wire.ChangeRequest{Request: fake.Scale(fake.Voter, 5), DryRun: true})
	require.NoError(t, err)
	assert.True(t, reply.Preview.Changed)

	adoption := files(quorumFile(3))
	adoption.DryRun, adoption.AdoptFrom = true, []string{"127.0.0.1:1"}
	_, err = f.Applier.Apply(t.Context(), planner, adoption)
	assert.Equal(t, service.Forbidden, reasonOf(err))
	assert.Len(t, f.World.Nodes(), 3)
}
