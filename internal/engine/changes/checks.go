package changes

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"caravan/internal/cluster"
	"caravan/internal/engine/links"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const (
	maxKeyBytes   = 400
	maxActorBytes = 200
)

// CheckRequest finds what is wrong with a request in itself.
func CheckRequest(ref wire.ClusterRef, request wire.Request) error {
	problems := request.Check()
	cluster.CheckName(&problems, "project", ref.Project)
	cluster.CheckName(&problems, "name", ref.Name)
	if request.Cluster != nil && request.Cluster.Name != ref.Name {
		problems.Add("cluster.name", "it is not "+problem.Quote(ref.Name), "use one name in both places")
	}
	if strings.Contains(request.Key, "\x00") || len(request.Key) > maxKeyBytes {
		problems.Add("idempotency_key", "it is too long or holds a NUL", "use up to 200 printable characters")
	}
	return problems.Err()
}

func checkActor(actor string) error {
	if len(actor) > maxActorBytes || strings.ContainsFunc(actor, unicode.IsControl) {
		return problem.List{{Path: "actor", Cause: "it is too long or holds a control character", Fix: "use a plain name"}}
	}
	return nil
}

// CheckRepeat refuses a request that has the key of an earlier change and asks for something else.
func CheckRepeat(earlier store.Change, request wire.Request) error {
	if request.AsksTheSame(earlier.Request) {
		return nil
	}
	cause := fmt.Sprintf("change %d has this key, and asked for something else: %s", earlier.Number, earlier.Summary)
	return problem.List{{Path: "idempotency_key", Cause: cause, Fix: "use a new key for a new request"}}
}

// CheckQueue refuses a request that cannot wait behind a cluster's open changes.
func CheckQueue(record store.Cluster, open []store.Change) error {
	if AnyDeletes(open) {
		return problem.New("cluster "+record.Name+" is being deleted", "wait with `caravan cluster wait "+record.Name+"`, then try again")
	}
	if len(open) >= maxOpenChanges {
		return problem.New(fmt.Sprintf("%d changes are already waiting for cluster %s", len(open), record.Name), "try again later")
	}
	return nil
}

// AnyDeletes reports whether one of some changes is a delete.
func AnyDeletes(open []store.Change) bool {
	return slices.ContainsFunc(open, func(change store.Change) bool { return wire.KindOf(change.Kind).Deletes() })
}

// CheckDeletable refuses to delete a cluster that is protected or in use, or is not at the revision that the request names.
// The clusters that are yet to change before it do not count as its users.
func CheckDeletable(ctx context.Context, q store.Queries, record store.Cluster, request wire.Request) error {
	if err := CheckRevision(record, request); err != nil {
		return err
	}
	current, err := q.CurrentRevision(ctx, record)
	if err != nil {
		return err
	}
	if current.Cluster.IsProtected {
		return problem.New("cluster "+record.Name+" is protected", "apply it with is_protected: false first")
	}
	users, err := links.Users(ctx, q, record.Ref())
	if err != nil {
		return err
	}
	for _, awaited := range request.After {
		users = slices.DeleteFunc(users, func(user string) bool { return user == awaited.Cluster })
	}
	if len(users) == 0 {
		return nil
	}
	cause := "cluster " + record.Name + " is used by " + wire.Abridge(strings.Join(users, ", "), 1000)
	return problem.List{{Path: wire.InUsePath, Cause: cause, Fix: "first delete what uses it, or apply that without the link"}}
}

// CheckRevision refuses a request that was made for another revision.
func CheckRevision(record store.Cluster, request wire.Request) error {
	if request.IfRevision != nil && *request.IfRevision != record.Revision {
		return problem.New(fmt.Sprintf("cluster %s is at revision %d, not %d", record.Name, record.Revision, *request.IfRevision),
			"look at `caravan cluster history "+record.Name+"` for what changed")
	}
	return nil
}
