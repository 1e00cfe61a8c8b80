package dashboard

import (
	"fmt"

	"caravan/internal/document"
	"caravan/internal/problem"
)

// origin is what a form was filled in from. Applying the form would undo whatever has been done to that since.
type origin struct {
	// cluster is the only one that the form may be about.
	cluster string
	// revision is 0 for a cluster that must not exist yet.
	revision *int
	version  string
}

func noCluster() origin { return origin{revision: new(0)} }

func (v *visit) clusterToEdit() (map[string]document.Value, origin, error) {
	standing, err := v.Clusters.Glance(v.ctx, v.who, v.name())
	if err != nil {
		return nil, origin{}, err
	}
	file, revision, err := v.Clusters.FileToEdit(v.ctx, v.who, v.name())
	return file, origin{cluster: v.name(), revision: &revision, version: fmt.Sprint(standing.UID, "/", revision)}, err
}

func (o origin) field() field { return field{Name: "origin", Kind: "hidden", Value: o.version} }

func (o origin) check(values map[string]string) error {
	if values["origin"] != o.version {
		return problem.New("what this form edits has changed since it was opened", "open it again, and repeat your edit")
	}
	return nil
}
