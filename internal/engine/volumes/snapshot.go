package volumes

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"strings"
	"time"

	"caravan/internal/cluster/disk"
	"caravan/internal/image"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/template"
	"caravan/internal/wire"
)

// Snapshot archives a volume.
func (v *Volumes) Snapshot(ctx context.Context, volume disk.Volume, request wire.SnapshotRequest) (disk.Snapshot, error) {
	id := "snap-" + strings.ToLower(rand.Text()[:12])
	snapshot := disk.Snapshot{
		ID: id, Name: cmp.Or(request.Name, id), Project: volume.Project, VolumeID: volume.ID, CreatedAt: time.Now().UTC(),
	}
	var problems problem.List
	template.CheckName(&problems, "name", snapshot.Name)
	if volume.Node != "" && !request.Force {
		problems.Add("", "volume "+volume.Name+" is attached to "+volume.Node+
			", and files that change while they are read would not fit together",
			"pass --force if it is idle")
	}
	if len(problems) > 0 {
		return snapshot, problems
	}

	upload, err := v.archive(ctx, volume)
	if err != nil {
		return snapshot, err
	}
	defer upload.Discard()
	if upload.Unusable != "" {
		return snapshot, problem.New("the volume cannot be a snapshot: "+upload.Unusable, "remove some of its files")
	}
	snapshot.Digest = upload.Digest
	snapshot.Size = upload.Size
	snapshot.Programs = upload.Programs
	err = v.images.KeepFile(ctx, upload, func(q store.Queries) error { return saveNewSnapshot(ctx, q, snapshot) })
	if err != nil {
		return snapshot, err
	}
	return snapshot, v.copyPasswords(ctx, passwordScope(volume), snapshot.ID)
}

func (v *Volumes) archive(ctx context.Context, volume disk.Volume) (image.Upload, error) {
	source, err := v.providers.Get(volume.Provider)
	if err != nil {
		return image.Upload{}, err
	}
	directories, canRead := source.(provider.Directories)
	if !canRead {
		return image.Upload{}, problem.New("volume "+volume.Name+" is the cloud's", "take a snapshot with the cloud's own client")
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(directories.ArchiveVolume(ctx, volume.ID, writer)) }()
	return v.files.Receive(reader)
}

func saveNewSnapshot(ctx context.Context, q store.Queries, snapshot disk.Snapshot) error {
	others, err := q.Snapshots(ctx, snapshot.Project)
	if err != nil {
		return err
	}
	if _, err := disk.FindSnapshot(others, snapshot.Name); err == nil {
		return problem.New("snapshot "+snapshot.Name+" already exists", "choose another name")
	}
	return q.SaveSnapshot(ctx, snapshot)
}
