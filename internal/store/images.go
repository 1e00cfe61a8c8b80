package store

import (
	"context"
	"strings"

	"caravan/internal/document"
	"caravan/internal/image"
	"caravan/internal/image/query"
)

// indexedBytes is how much of a path or key the index holds.
// Cutting keeps their order, so ranges still find every match.
const indexedBytes = 200

func cut[T ~[]byte | ~string](value T) []byte { return []byte(value[:min(len(value), indexedBytes)]) }

// sortValues holds what an image has in the column of each sort key.
// They are bytes and integers, which both databases order alike.
func sortValues(i image.Image) map[string]any {
	text := func(value *string) []byte { return query.KeyOf(document.ValueOf(value).Tree()) }
	return map[string]any{
		"name":             text(i.Name),
		"status":           text(&i.Status),
		"container_format": text(i.ContainerFormat),
		"disk_format":      text(i.DiskFormat),
		"size":             i.Bytes(),
		"id":               text(&i.ID),
		"created_at":       i.CreatedAt.UnixMicro(),
		"updated_at":       i.UpdatedAt.UnixMicro(),
	}
}

// Image finds an image by id.
func (q Queries) Image(ctx context.Context, id string) (image.Image, error) {
	return body[image.Image](ctx, q, `SELECT body FROM images WHERE id = $1`, id)
}

// SaveImage inserts or replaces an image, and indexes it. It needs a transaction.
func (q Queries) SaveImage(ctx context.Context, i image.Image) error {
	if err := q.DeleteImage(ctx, i.ID); err != nil {
		return err
	}
	var row statement
	columns := "id, owner, visibility, digest, body"
	values := []any{i.ID, i.Owner, i.Visibility, i.Digest, encode(i)}
	for key, value := range sortValues(i) {
		columns += ", by_" + key
		values = append(values, value)
	}
	insert := `INSERT INTO images (` + columns + `) VALUES (` + row.bind(values...) + `)`
	if err := q.exec(ctx, insert, row.args...); err != nil {
		return err
	}
	var index statement
	var rows []string
	query.Walk(i.Indexed(), "", func(path string, value any) {
		rows = append(rows, "("+index.bind(cut(path), cut(query.KeyOf(value)), i.ID)+")")
	})
	return q.exec(ctx, `INSERT INTO image_values (path, value, image_id) VALUES `+strings.Join(rows, ", ")+
		` ON CONFLICT DO NOTHING`, index.args...)
}

// DeleteImage deletes an image's record, if it is there.
func (q Queries) DeleteImage(ctx context.Context, id string) error {
	return q.exec(ctx, `DELETE FROM images WHERE id = $1`, id)
}

// Digests returns the digest of every file that an image or a snapshot has.
func (q Queries) Digests(ctx context.Context) (map[string]bool, error) {
	digests := map[string]bool{}
	const query = `SELECT '"' || digest || '"' FROM images UNION SELECT '"' || digest || '"' FROM snapshots
		UNION SELECT '"' || digest || '"' FROM job_items`
	all, err := bodies[string](ctx, q, query)
	for _, digest := range all {
		digests[digest] = true
	}
	return digests, err
}

// SetImageUses records which images a cluster needs, by their ids and digests.
func (q Queries) SetImageUses(ctx context.Context, uid string, references ...string) error {
	if err := q.exec(ctx, `DELETE FROM image_uses WHERE cluster_uid = $1`, uid); err != nil {
		return err
	}
	const insert = `INSERT INTO image_uses (cluster_uid, reference) VALUES ($1, $2) ON CONFLICT DO NOTHING`
	for _, reference := range references {
		if err := q.exec(ctx, insert, uid, reference); err != nil {
			return err
		}
	}
	return nil
}

// ImageUsers lists the clusters that need an image, given its id or its digest.
func (q Queries) ImageUsers(ctx context.Context, reference string) ([]Cluster, error) {
	const query = `SELECT c.body FROM clusters c JOIN image_uses u ON u.cluster_uid = c.uid WHERE u.reference = $1`
	return bodies[Cluster](ctx, q, query, reference)
}
