package agent

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/internal/journal"
	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
	"caravan/internal/sys/proc"
	"caravan/internal/testkit"
)

func TestMessagesOfEveryReleaseAreReadWhole(t *testing.T) {
	testkit.ReadsReleased[protocol.ApplyRequest](t, "protocol/apply-request")
	testkit.ReadsReleased[protocol.UndoRequest](t, "protocol/undo-request")
	testkit.ReadsReleased[protocol.Reply[[]protocol.Result]](t, "protocol/results-reply")
	testkit.ReadsReleased[protocol.InspectRequest](t, "protocol/inspect-request")
	testkit.ReadsReleased[protocol.Reply[protocol.Inspection]](t, "protocol/inspect-reply")
	testkit.ReadsReleased[protocol.LogsRequest](t, "protocol/logs-request")
	testkit.ReadsReleased[protocol.Reply[map[string]string]](t, "protocol/logs-reply")
	testkit.ReadsReleased[protocol.ExecRequest](t, "protocol/exec-request")
	testkit.ReadsReleased[protocol.ExecFrame](t, "protocol/exec-frame")
	testkit.ReadsReleased[protocol.CertificateRequest](t, "protocol/certificate-request")
	testkit.ReadsReleased[protocol.CertificateReply](t, "protocol/certificate-reply")
	testkit.ReadsReleased[[]protocol.Event](t, "protocol/events-request")
	testkit.ReadsReleased[protocol.EventsReply](t, "protocol/events-reply")
	testkit.ReadsReleased[protocol.ServiceChange](t, "protocol/service-change")
	testkit.ReadsReleased[protocol.HostRequest](t, "protocol/host-request")
	testkit.ReadsReleased[protocol.HostFacts](t, "protocol/host-facts")
	testkit.ReadsReleased[protocol.NoteRequest](t, "protocol/note-request")
	testkit.ReadsReleased[protocol.Reply[protocol.Note]](t, "protocol/note-reply")
	testkit.ReadsReleased[protocol.FollowRequest](t, "protocol/follow-request")
	testkit.ReadsReleased[protocol.Reply[map[string]protocol.LogPiece]](t, "protocol/follow-reply")
	testkit.ReadsReleased[protocol.JobRequest](t, "protocol/job-request")
	testkit.ReadsReleased[protocol.Reply[protocol.JobStatus]](t, "protocol/job-reply")
	testkit.ReadsReleased[protocol.Report](t, "protocol/report")
	testkit.ReadsReleased[[]protocol.Archived](t, "protocol/archive-reply")
}

func TestStateFilesOfEveryReleaseAreReadWhole(t *testing.T) {
	testkit.ReadsReleased[protocol.Config](t, "agent/config")
	testkit.ReadsReleased[identityFile](t, "agent/identity")
	testkit.ReadsReleased[journal.Entry](t, "agent/journal-line")
	testkit.ReadsReleased[proc.ID](t, "agent/process")
	testkit.ReadsReleased[protocol.Service](t, "agent/service")
	testkit.ReadsReleased[savedNote](t, "agent/note")
	testkit.ReadsReleased[protocol.Forwarding](t, "agent/forwarding")
}

// Workers compare their fingerprint with the agent's, so another one would restart every service that a release began.
func TestAServiceKeepsTheFingerprintThatItsReleaseGaveIt(t *testing.T) {
	path := testkit.Checkout(t, "promises", "records", "0.1", "agent", "service.json")
	service, err := durable.ReadJSON[protocol.Service](path)
	require.NoError(t, err)
	assert.Equal(t, "446faa193cb88475c8b789eb6f9aa1f050aec3922e2a2064be745f55a8a72f40", service.Fingerprint())
}
