package watch

import (
	"slices"
	"time"

	"caravan/internal/engine/fleet"
	"caravan/internal/plugin"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const (
	// regradeInterval is how late a check that depends on time alone may be. No node is called for it.
	regradeInterval = time.Minute
	// lookInterval is the time between two looks at a cluster whose colour is in doubt.
	lookInterval = 2 * time.Second
	// retryInterval follows a grading that has failed.
	retryInterval = 5 * time.Second
	// longestDoubt is how long a green on record still counts while a worker cannot agree with it.
	longestDoubt = 30 * time.Second
)

// watched is what this worker knows of one cluster.
type watched struct {
	record store.Cluster
	// noticed is when the record was first seen as it is.
	noticed time.Time
	nodes   map[string]*node
	// uses has the other clusters of the revision that was last graded.
	uses map[string]plugin.Linked

	// busy is set during a grading. The last one began at began, and the next is due at due but not before notBefore.
	busy                  bool
	began, due, notBefore time.Time
	failing               bool
	// agreedOn is the UpdatedAt of the newest record for which this worker has found the colour that is stored.
	agreedOn time.Time
	// doubted is when the first grading began that has not ended in such an agreement.
	doubted time.Time

	// Only the grading that is under way uses these, and it needs no lock for them.
	expectation *fleet.Expectation
	trend       trend
	stalls      stalls
	// lookedOn is the UpdatedAt of the last record at rest for which nodes were asked.
	lookedOn time.Time
}

func (c *watched) gradeBy(deadline time.Time) {
	if deadline.Before(c.due) {
		c.due = deadline
	}
}

func (w *Watcher) isDue(c *watched, now time.Time) bool {
	if c.busy || now.Before(c.notBefore) {
		return false
	}
	for _, n := range c.nodes {
		if w.isOverdue(n, now) {
			return true
		}
	}
	return !now.Before(c.due)
}

// vouchesFor reports whether this worker stands by the colour that is stored for a cluster.
func (w *Watcher) vouchesFor(c *watched, now time.Time) bool {
	if c == nil || c.agreedOn.IsZero() || !w.isSteady(now) {
		return false
	}
	return c.doubted.IsZero() || now.Sub(c.doubted) <= longestDoubt
}

func isAtRest(record store.Cluster) bool {
	return slices.Contains([]string{wire.StatusActive, wire.StatusStopped, wire.StatusDegraded, wire.StatusError}, record.Status)
}
