package starter

import (
	"cmp"
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"caravan/internal/cluster"
	"caravan/internal/cluster/disk"
	"caravan/internal/cluster/host"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

func (a *app) volumeCommand() *cobra.Command {
	return group("volume", "List, snapshot and delete the disks that can outlive a node",
		a.volumeSnapshotCommand(),
		a.deleteDataCommand("delete VOLUME", "Delete a volume that no node has", "volume"),
		a.deleteDataCommand("delete-snapshot SNAPSHOT", "Delete a snapshot; volumes made from it stay", "snapshot"),
		a.command("list", "List volumes", cobra.NoArgs, a.listVolumes),
		a.command("snapshots", "List snapshots", cobra.NoArgs, a.listSnapshots),
	)
}

func (a *app) listVolumes(ctx context.Context, _ []string) error {
	volumes, err := get[[]disk.Volume](ctx, a, "/volumes")
	if err != nil {
		return err
	}
	hosts, err := get[[]host.Host](ctx, a, "/hosts")
	if err != nil {
		return err
	}
	hostOf := map[string]string{}
	for _, h := range hosts {
		for _, id := range h.Volumes {
			hostOf[id] = h.Name
		}
	}
	rows := newTable("NAME", "ID", "SIZE", "HOST", "NODE", "OUTLIVES IT")
	return showList(a, volumes, rows, func(v disk.Volume) []any {
		size := wire.ByteSize(int64(v.SizeMiB) << 20)
		place := cmp.Or(hostOf[v.ID], "localhost")
		if v.Provider == cluster.CloudProvider {
			place = "cloud"
		}
		return []any{v.Name, v.ID, size, place, cmp.Or(v.Node, "none"), v.Keep}
	})
}

func (a *app) listSnapshots(ctx context.Context, _ []string) error {
	snapshots, err := get[[]disk.Snapshot](ctx, a, "/snapshots")
	if err != nil {
		return err
	}
	return showList(a, snapshots, newTable("NAME", "ID", "VOLUME", "SIZE", "TAKEN"), func(s disk.Snapshot) []any {
		return []any{s.Name, s.ID, s.VolumeID, wire.ByteSize(s.Size), s.CreatedAt}
	})
}

func (a *app) volumeSnapshotCommand() *cobra.Command {
	var request wire.SnapshotRequest
	run := func(ctx context.Context, args []string) error {
		route := client.Path("/volumes/%s/snapshots", args[0])
		snapshot, err := call[disk.Snapshot](ctx, a, http.MethodPost, route, request)
		if err != nil {
			return err
		}
		return a.show(snapshot, func() {
			a.say("Snapshot %s has %s. A mapping uses it as snapshot_id: %[1]s", snapshot.Name, wire.ByteSize(snapshot.Size))
		})
	}
	command := a.command("snapshot VOLUME", "Archive a volume, for new disks to start from", cobra.ExactArgs(1), run)
	command.Flags().StringVar(&request.Name, "name", "", "a name, which serves as its id too")
	command.Flags().BoolVar(&request.Force, "force", false, "take it even though a node has the volume")
	return a.completing("/volumes", command)
}
