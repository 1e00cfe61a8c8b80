package store_test

import (
	"testing"

	"caravan/internal/cluster"
	"caravan/internal/cluster/cloud"
	"caravan/internal/cluster/disk"
	"caravan/internal/cluster/host"
	"caravan/internal/hook"
	"caravan/internal/image"
	"caravan/internal/plan"
	"caravan/internal/store"
	"caravan/internal/template"
	"caravan/internal/testkit"
	"caravan/internal/wire"
	"caravan/internal/wire/plantext"
)

func TestRowsOfEveryReleaseAreReadWhole(t *testing.T) {
	type hostRow struct {
		host.Spec
		host.Hardware
	}
	testkit.ReadsReleased[store.Action](t, "store/action")
	testkit.ReadsReleased[store.Change](t, "store/change")
	testkit.ReadsReleased[store.Cluster](t, "store/cluster")
	testkit.ReadsReleased[hook.ConfigMap](t, "store/config-map")
	testkit.ReadsReleased[[]wire.Event](t, "store/events")
	testkit.ReadsReleased[cluster.Flavor](t, "store/flavor")
	testkit.ReadsReleased[hostRow](t, "store/host")
	testkit.ReadsReleased[host.PrivateKeys](t, "store/host-keys")
	testkit.ReadsReleased[image.Image](t, "store/image")
	testkit.ReadsReleased[store.Node](t, "store/node")
	testkit.ReadsReleased[plan.Plan](t, "store/plan")
	testkit.ReadsReleased[wire.Progress](t, "store/progress")
	testkit.ReadsReleased[store.Reactor](t, "store/reactor")
	testkit.ReadsReleased[plan.Revision](t, "store/revision")
	testkit.ReadsReleased[[]wire.NodeLog](t, "store/saved-logs")
	testkit.ReadsReleased[[]wire.ScriptLog](t, "store/script-logs")
	testkit.ReadsReleased[template.SetReport](t, "store/set-report")
	testkit.ReadsReleased[disk.Snapshot](t, "store/snapshot")
	testkit.ReadsReleased[template.Template](t, "store/template")
	testkit.ReadsReleased[wire.Token](t, "store/token")
	testkit.ReadsReleased[disk.Volume](t, "store/volume")
	testkit.ReadsReleased[wire.Backup](t, "store/backup-manifest")
	testkit.ReadsReleased[wire.AuditEntry](t, "store/audit-entry")
	testkit.ReadsReleased[store.Backup](t, "store/cluster-backup")
	testkit.ReadsReleased[cluster.BackupPolicy](t, "store/backup-policy")
	testkit.ReadsReleased[store.Claim](t, "store/claim")
	testkit.ReadsReleased[cloud.Cloud](t, "store/cloud")
	testkit.ReadsReleased[cloud.Access](t, "store/cloud-access")
	testkit.ReadsReleased[store.Delivery](t, "store/delivery")
	testkit.ReadsReleased[store.Health](t, "store/health")
	testkit.ReadsReleased[store.Transition](t, "store/health-transition")
	testkit.ReadsReleased[store.Job](t, "store/job")
	testkit.ReadsReleased[wire.JobItem](t, "store/job-item")
	testkit.ReadsReleased[store.KeyHistory](t, "store/key-history")
	testkit.ReadsReleased[store.Notification](t, "store/notification")
	testkit.ReadsReleased[store.Receiver](t, "store/notification-receiver")
	testkit.ReadsReleased[plantext.Summary](t, "store/plan-summary")
	testkit.ReadsReleased[wire.PluginLabels](t, "store/plugin-labels")
	testkit.ReadsReleased[store.SetMember](t, "store/set-member")
	testkit.ReadsReleased[store.UserSecret](t, "store/user-secret")
}
