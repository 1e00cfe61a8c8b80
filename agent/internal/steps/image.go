package steps

import (
	"context"
	"os"
	"path/filepath"

	"caravan/agent/internal/imagecache"
	"caravan/agent/protocol"
)

func (e *Executor) images() imagecache.Cache {
	return imagecache.Cache{Dir: e.Host.ImageCache, Download: e.Download}
}

func (e *Executor) imageDir(digest string) string { return e.images().Path(digest) }

func (e *Executor) fetchImage(ctx context.Context, digest string) error {
	return e.images().Ensure(ctx, digest)
}

// startService first mends the node's image, so that a service that runs is not stopped for one that cannot.
func (e *Executor) startService(ctx context.Context, service protocol.Service) error {
	dir, _ := os.Readlink(filepath.Join(e.Host.Root, protocol.ImageDir))
	digest := filepath.Base(dir)
	if dir == e.imageDir(digest) && e.images().Listed(digest) {
		if err := e.fetchImage(ctx, digest); err != nil {
			return err
		}
	}
	return e.Services.Start(service)
}
