// Package sets remembers what each named set of files has applied, so that a later apply can prune what the files have lost.
package sets

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"caravan/internal/engine/notify"
	"caravan/internal/store"
	"caravan/internal/template"
	"caravan/internal/wire"
)

// Thing is what one document describes.
type Thing struct{ Kind, Name string }

func (t Thing) String() string { return t.Kind + " " + t.Name }

// Member is a thing that a set has applied, and that still exists.
type Member struct {
	Thing
	UID string
	// WhyItStays is set if a prune only takes it out of the set.
	WhyItStays string
}

// Set is one of a project's.
type Set struct {
	Store         *store.Store
	Project, Name string
}

// Members leaves out what has been deleted since, also if something else has its name now.
func (s Set) Members(ctx context.Context) ([]Member, error) {
	living, _, err := s.read(ctx, s.Store.Queries)
	if err != nil {
		return nil, err
	}
	otherSet := map[Thing]string{}
	for _, record := range living {
		if record.Set != s.Name {
			otherSet[thingOf(record)] = record.Set
		}
	}
	var members []Member
	for _, record := range living {
		if record.Set != s.Name {
			continue
		}
		member := Member{Thing: thingOf(record), UID: record.UID}
		if other := otherSet[member.Thing]; other != "" {
			member.WhyItStays = "set " + other + " has it too"
		} else if record.Takeover != "" {
			member.WhyItStays = "no apply of this set has succeeded on it"
		}
		members = append(members, member)
	}
	return members, nil
}

func thingOf(record store.SetMember) Thing { return Thing{Kind: record.Kind, Name: record.Name} }

// Edit says what joins a set and what leaves it.
type Edit struct {
	Joining, Leaving []Thing
	// Takeovers maps clusters that existed before to their changes. One that is no member yet counts only once that has succeeded.
	Takeovers map[string]string
}

// Update carries out an edit, and forgets whatever no longer exists.
func (s Set) Update(ctx context.Context, edit Edit) error {
	return s.Store.Write(ctx, "sets/"+s.Project, func(q store.Queries) error {
		living, gone, err := s.read(ctx, q)
		if err != nil {
			return err
		}
		isSettled := map[Thing]bool{}
		for _, record := range living {
			if record.Set != s.Name {
				continue
			}
			isSettled[thingOf(record)] = record.Takeover == ""
			if slices.Contains(edit.Leaving, thingOf(record)) {
				gone = append(gone, record)
			}
		}
		for _, record := range gone {
			if err := q.DeleteSetMember(ctx, s.Project, record); err != nil {
				return fmt.Errorf("taking %s out of set %s: %w", thingOf(record), record.Set, err)
			}
		}
		return s.join(ctx, q, edit, isSettled)
	})
}

func (s Set) join(ctx context.Context, q store.Queries, edit Edit, isSettled map[Thing]bool) error {
	uids, err := s.existing(ctx, q)
	if err != nil {
		return err
	}
	for _, thing := range edit.Joining {
		uid, exists := uids[thing]
		if !exists {
			continue
		}
		record := store.SetMember{Set: s.Name, Kind: thing.Kind, Name: thing.Name, UID: uid}
		if thing.Kind == template.KindClusterFile && !isSettled[thing] {
			record.Takeover = edit.Takeovers[thing.Name]
		}
		if err := q.SaveSetMember(ctx, s.Project, record); err != nil {
			return fmt.Errorf("adding %s to set %s: %w", thing, s.Name, err)
		}
	}
	return nil
}

// read sorts the members of all of the project's sets.
func (s Set) read(ctx context.Context, q store.Queries) (living, gone []store.SetMember, _ error) {
	records, err := q.SetMembers(ctx, s.Project)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the sets: %w", err)
	}
	uids, err := s.existing(ctx, q)
	if err != nil {
		return nil, nil, err
	}
	for _, record := range records {
		if uid, exists := uids[thingOf(record)]; !exists || uid != record.UID {
			gone = append(gone, record)
			continue
		}
		if record.Takeover != "" {
			change, err := q.Change(ctx, record.Takeover)
			if err != nil {
				return nil, nil, fmt.Errorf("reading the change %s: %w", record.Takeover, err)
			}
			if change.State == wire.StateSucceeded || change.State == wire.StateUnchanged {
				record.Takeover = ""
			}
		}
		living = append(living, record)
	}
	return living, gone, nil
}

// existing maps the project's own things to their UIDs. A default template is nobody's to prune.
func (s Set) existing(ctx context.Context, q store.Queries) (map[Thing]string, error) {
	clusters, clustersErr := q.Clusters(ctx, s.Project)
	templates, templatesErr := q.Templates(ctx)
	configMaps, configMapsErr := q.ConfigMaps(ctx, s.Project)
	notifications, notificationsErr := q.Notifications(ctx, s.Project)
	if err := errors.Join(clustersErr, templatesErr, configMapsErr, notificationsErr); err != nil {
		return nil, fmt.Errorf("listing what the project has: %w", err)
	}
	uids := map[Thing]string{}
	for _, record := range clusters {
		uids[Thing{template.KindClusterFile, record.Name}] = record.UID
	}
	for _, stored := range templates {
		if stored.Project == s.Project && !stored.IsDefault {
			uids[Thing{stored.Kind, stored.Name}] = stored.ID
		}
	}
	for name := range configMaps {
		uids[Thing{store.KindConfigMap, name}] = ""
	}
	for _, notification := range notifications {
		uids[Thing{notify.Kind, notification.Name}] = notification.UID
	}
	return uids, nil
}
