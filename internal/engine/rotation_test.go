package engine_test

import (
	"context"
	"crypto/x509"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/engine/renewal"
	"caravan/internal/secret/pki"
	"caravan/internal/wire"
)

func secured(voters int) *cluster.Cluster {
	return fake.SetLevel(fake.Quorum{}.Spec(voters, 0), fake.Secured)
}

func rotate(what, until string) wire.Request {
	return wire.Request{Kind: wire.KindRotate, Rotate: what, Until: until}
}

func leafOf(t require.TestingT, text string) *x509.Certificate {
	chain, err := pki.Certificates(text)
	require.NoError(t, err)
	return chain[0]
}

func trusts(t require.TestingT, ca, certificate string) bool {
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM([]byte(ca)))
	_, err := leafOf(t, certificate).Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
	return err == nil
}

func credentials(t fake.T, h *fake.Harness) map[string]string {
	files, err := h.Engine.Views.Credentials(t.Context(), h.Ref, wire.Client{})
	require.NoError(t, err)
	return files
}

func fileOf(h *fake.Harness, node, path string) string {
	onDisk, _ := h.World.Files(node)
	return onDisk[path]
}

// canCall reports whether a client and every running node accept each other.
func canCall(t require.TestingT, h *fake.Harness, client map[string]string) bool {
	return !slices.ContainsFunc(h.World.Nodes(), func(node string) bool {
		onDisk, loaded := h.World.Files(node)
		return loaded != nil && (!trusts(t, loaded["ca"], client["cert"]) || !trusts(t, client["ca"], onDisk["cert"]))
	})
}

func requirePeersAccept(t require.TestingT, h *fake.Harness) {
	for _, node := range h.World.Nodes() {
		if onDisk, loaded := h.World.Files(node); loaded != nil {
			require.True(t, canCall(t, h, map[string]string{"ca": loaded["ca"], "cert": onDisk["cert"]}), node)
		}
	}
}

func TestOldCredentialsWorkUntilTheLastPhaseOfACAsRotation(t *testing.T) {
	h := fake.Running(t, secured(3))
	old := credentials(t, h)
	h.After = func(wire.Task) { require.True(t, canCall(t, h, old)) }
	h.Must(rotate(wire.RotateCA, ""))
	assert.Equal(t, wire.StateUnchanged, h.Run(rotate(wire.RotateCA, wire.UntilIssue)).State)

	fresh := credentials(t, h)
	h.After = func(wire.Task) { require.True(t, canCall(t, h, fresh)) }
	preview, err := h.Preview(rotate(wire.RotateCA, ""))
	require.NoError(t, err)
	assert.Contains(t, preview.Confirm, "old credentials are refused")
	agreed := rotate(wire.RotateCA, "")
	agreed.IfPlan = preview.Digest
	h.Must(agreed)
	assert.False(t, trusts(t, fileOf(h, voter1, "ca"), old["cert"]))

	stored, err := h.Store.Secrets(t.Context(), h.Record().UID)
	require.NoError(t, err)
	assert.NotContains(t, strings.Join(slices.Collect(maps.Values(stored)), ""), strings.Split(old["ca"], "\n")[2], "the old CA's key is gone")
	assert.Equal(t, wire.StateUnchanged, h.Run(fake.Apply(secured(3))).State)
}

func TestTheNodesAlwaysAcceptEachOtherWhicheverStepOfARotationFails(t *testing.T) {
	h := fake.Running(t, secured(3))
	h.After = func(wire.Task) { requirePeersAccept(t, h) }
	between := []wire.Request{
		rotate(wire.RotateCertificates, ""), fake.Scale(fake.Voter, 4), rotate(wire.RotatePasswords, ""), fake.Scale(fake.Voter, 3),
	}
	// Each try gets further than the last, from wherever that has left the rotation.
	for failing := 1; h.Revision().Generations.Authority < 2; failing += 3 {
		left := failing
		h.World.FailStepsLate(func(string, protocol.Step) bool {
			left--
			return left == 0
		})
		require.False(t, h.Run(rotate(wire.RotateCA, wire.UntilDrop)).Stuck)
		h.World.Heal()
		h.Run(between[failing%len(between)])
		client := credentials(t, h)
		require.True(t, canCall(t, h, client))
		require.Equal(t, client["password"], fileOf(h, voter1, "password"))
		require.Equal(t, "green", h.Health().Status)
	}
}

func TestACAIsNotRotatedPastANodeThatDoesNotAnswer(t *testing.T) {
	h := fake.Running(t, secured(5))
	h.Must(rotate(wire.RotateCA, ""))
	h.World.Silence(voter1)
	assert.Contains(t, h.Run(rotate(wire.RotateCA, "")).Reason(), "takes every node")
	assert.Contains(t, h.Run(rotate(wire.RotatePasswords, "")).Reason(), "takes every node")
}

func TestWhatAClusterDoesNotHaveIsNotRotated(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(1, 0))
	assert.Contains(t, h.Run(rotate(wire.RotateCA, "")).Reason(), "has no certificates")
	assert.Contains(t, h.Run(rotate(wire.RotatePasswords, "")).Reason(), "has no password")
	spec := fake.Quorum{}.Spec(1, 0)
	spec.Certificates = &cluster.Certificates{Lifetime: "1d"}
	assert.Contains(t, h.Run(fake.Apply(spec)).Reason(), "uses none")
}

func TestACopyFromABackupHasThePasswordAndTheCAOfItsTime(t *testing.T) {
	h := fake.Running(t, secured(3))
	h.Must(rotate(wire.RotatePasswords, ""))
	h.Must(rotate(wire.RotateCA, wire.UntilDrop))
	then := credentials(t, h)
	backup := h.BackUp()
	h.Must(wire.Request{Kind: wire.KindDelete})
	h.Must(wire.Request{Kind: wire.KindCreate, Cluster: secured(3), Backup: backup.ID})
	assert.Equal(t, then, credentials(t, h))
	assert.True(t, canCall(t, h, then))
}

func TestNamesAreAddedToTheCertificatesWithoutARestart(t *testing.T) {
	h := fake.Running(t, secured(3))
	spec := secured(3)
	spec.Certificates = &cluster.Certificates{Lifetime: "10d", Names: []string{"*.db.example.com", "192.0.2.200"}}
	h.Must(fake.Apply(spec))
	assert.Empty(t, h.World.TakeTrace().Stopped)
	leaf := leafOf(t, fileOf(h, voter1, "cert"))
	assert.NoError(t, leaf.VerifyHostname("a.db.example.com"))
	assert.NoError(t, leaf.VerifyHostname("192.0.2.200"))
	assert.WithinDuration(t, time.Now().AddDate(0, 0, 10), leaf.NotAfter, 2*time.Hour)
	assert.Equal(t, "green", liveHealth(t, h))
}

// runner is a queue that carries each request out at once.
type runner struct{ *fake.Harness }

func (r runner) Submit(_ context.Context, _ wire.ClusterRef, request wire.Request, _ bool) (*wire.Change, error) {
	return new(r.Run(request).Change), nil
}

func TestCertificatesRenewAtHalfOfTheirLifeAndOnANodeThatComesBack(t *testing.T) {
	h := fake.Running(t, secured(3))
	renewer := &renewal.Renewer{Store: h.Store, Submitter: runner{h}}
	client, first := credentials(t, h), fileOf(h, voter1, "cert")
	require.NoError(t, renewer.Round(t.Context(), time.Now().AddDate(0, 0, 44)))
	require.Equal(t, 1, h.Record().Revision)

	h.World.Silence(voter3)
	require.NoError(t, renewer.Round(t.Context(), time.Now().AddDate(0, 0, 46)))
	assert.NotEqual(t, first, fileOf(h, voter1, "cert"))
	assert.Empty(t, h.World.TakeTrace().Stopped)
	assert.Equal(t, client, credentials(t, h))
	assert.True(t, canCall(t, h, client))

	h.World.Heal()
	require.Equal(t, "yellow", h.Health().Status)
	stored, err := h.Store.Health(t.Context(), h.Record().UID)
	require.NoError(t, err)
	stored.Health = *h.Health()
	stored.Version++
	require.NoError(t, h.Store.SaveHealth(t.Context(), stored))
	require.NoError(t, (&renewal.Renewer{Store: h.Store, Submitter: runner{h}}).Round(t.Context(), time.Now()))
	assert.Equal(t, "green", h.Health().Status)
}
