package store

import (
	"cmp"
	"context"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/image"
)

// Images lists a project's images by name, and then the public ones of other projects.
func (q Queries) Images(ctx context.Context, project string) ([]image.Image, error) {
	images, err := bodies[image.Image](ctx, q, `SELECT body FROM images WHERE project = $1 OR public`, project)
	owner := func(i image.Image) string {
		if i.Project == project {
			return ""
		}
		return i.Project
	}
	slices.SortFunc(images, func(a, b image.Image) int {
		return cmp.Or(cmp.Compare(owner(a), owner(b)), cmp.Compare(a.Name, b.Name))
	})
	return images, err
}

// ImagesWithDigest lists the images, of any project, that share a file.
func (q Queries) ImagesWithDigest(ctx context.Context, digest string) ([]image.Image, error) {
	return bodies[image.Image](ctx, q, `SELECT body FROM images WHERE digest = $1`, digest)
}

// SaveImage inserts or replaces an image's record.
func (q Queries) SaveImage(ctx context.Context, i image.Image) error {
	return q.exec(ctx, `INSERT INTO images (id, project, name, digest, public, body) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET public = excluded.public, body = excluded.body`, i.ID, i.Project, i.Name, i.Digest, i.IsPublic, encode(i))
}

// DeleteImage deletes an image's record.
func (q Queries) DeleteImage(ctx context.Context, id string) error {
	return q.remove(ctx, `DELETE FROM images WHERE id = $1`, id)
}

// SetImageUses records which images a cluster needs. Each set maps names to digests.
func (q Queries) SetImageUses(ctx context.Context, uid string, sets ...map[string]string) error {
	if err := q.exec(ctx, `DELETE FROM image_uses WHERE cluster_uid = $1`, uid); err != nil {
		return err
	}
	for _, images := range sets {
		for _, digest := range images {
			if err := q.exec(ctx, `INSERT INTO image_uses (cluster_uid, digest) VALUES ($1, $2) ON CONFLICT DO NOTHING`, uid, digest); err != nil {
				return err
			}
		}
	}
	return nil
}

// ImageUsers lists the clusters that need an image's file.
func (q Queries) ImageUsers(ctx context.Context, digest string) ([]Cluster, error) {
	return bodies[Cluster](ctx, q, `SELECT c.body FROM clusters c JOIN image_uses u ON u.cluster_uid = c.uid WHERE u.digest = $1`, digest)
}

// Flavors lists the flavors by id.
func (q Queries) Flavors(ctx context.Context) ([]cluster.Flavor, error) {
	flavors, err := bodies[cluster.Flavor](ctx, q, `SELECT body FROM flavors`)
	slices.SortFunc(flavors, func(a, b cluster.Flavor) int { return cmp.Compare(a.ID, b.ID) })
	return flavors, err
}

// SaveFlavor inserts or replaces a flavor.
func (q Queries) SaveFlavor(ctx context.Context, f cluster.Flavor) error {
	return q.exec(ctx, `INSERT INTO flavors (id, body) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET body = excluded.body`, f.ID, encode(f))
}

// DeleteFlavor deletes a flavor. Clusters keep their copy of it.
func (q Queries) DeleteFlavor(ctx context.Context, id string) error {
	return q.remove(ctx, `DELETE FROM flavors WHERE id = $1`, id)
}
