// Package watch keeps the health of every cluster up to date, from the reports that agents send with their calls.
//
// Each worker holds the last answer of every node in memory. It grades a cluster when one of them changes or fails to come,
// and stores the result if it differs from the one on record. Workers share nothing else, so any of them may die.
package watch

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"caravan/internal/engine/bus"
	"caravan/internal/engine/fleet"
	"caravan/internal/engine/notify"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const (
	// roundInterval is how often a worker looks for clusters that are due.
	roundInterval = time.Second
	// longestGap between two rounds shows that the worker has slept or has been without its database.
	longestGap = 10 * time.Second
	// gradingsAtOnce bounds the plugins that run, and the nodes that are called, at the same time.
	gradingsAtOnce = 32
)

// Dependencies are what a Watcher works with.
type Dependencies struct {
	Store    *store.Store
	Fleets   *fleet.Fleets
	Agents   fleet.Agents
	Bus      *bus.Bus
	Notifier *notify.Notifier
	Now      func() time.Time
}

// Watcher is one worker's watch over all clusters.
type Watcher struct {
	store    *store.Store
	fleets   *fleet.Fleets
	agents   fleet.Agents
	bus      *bus.Bus
	notifier *notify.Notifier
	clock    func() time.Time
	// name tells this process from all other workers.
	name  string
	woken chan struct{}
	slots chan struct{}

	// mu guards the rest, with all that it leads to.
	mu       sync.Mutex
	started  bool
	clusters map[string]*watched
	peers    map[string]*peer
	// The rounds have had no gap from steadySince until lastRound.
	steadySince, lastRound time.Time
}

// New returns a watcher that has not begun.
func New(d Dependencies) *Watcher {
	return &Watcher{
		store: d.Store, fleets: d.Fleets, agents: d.Agents, bus: d.Bus, notifier: d.Notifier, clock: d.Now,
		name: rand.Text()[:10], woken: make(chan struct{}, 1), slots: make(chan struct{}, gradingsAtOnce),
	}
}

// now reads the wall clock, as the monotonic one stops while a machine sleeps.
func (w *Watcher) now() time.Time { return w.clock().Round(0).UTC() }

// Start makes the first round, and goes on in the background until ctx ends.
func (w *Watcher) Start(ctx context.Context) {
	w.mu.Lock()
	w.started = true
	w.mu.Unlock()
	failing := false
	round := func() {
		_, err := w.Round(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			slog.Warn("cannot watch the clusters", "error", err)
		}
		failing = err != nil
	}
	round()
	go func() {
		for ctx.Err() == nil {
			select {
			case <-time.After(roundInterval):
			case <-w.woken:
			case <-ctx.Done():
			}
			round()
		}
	}()
}

func (w *Watcher) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// Regrade has a cluster graded now. Call it after committing something that recordChecks reads.
// Without it, the result is up to a minute late.
func (w *Watcher) Regrade(clusterUID string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if c := w.clusters[clusterUID]; c != nil {
		c.gradeBy(w.now())
	}
	w.wake()
}

// Round begins the work that is due, and returns a function that waits for it.
func (w *Watcher) Round(ctx context.Context) (await func(), err error) {
	var work sync.WaitGroup
	records, err := w.store.Clusters(ctx, "")
	if err != nil {
		return work.Wait, fmt.Errorf("listing the clusters: %w", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.now()
	if !w.isSteady(now) {
		// Nothing that was known before the gap counts any more.
		w.clusters = nil
		w.peers = map[string]*peer{}
		w.steadySince = now
	}
	w.lastRound = now
	w.track(records, now)
	for name, witness := range w.witnessesDue(now) {
		work.Go(func() { w.checkPeer(ctx, name, witness) })
	}
	for _, c := range w.clusters {
		if w.isDue(c, now) {
			g := w.beginGrading(c, now)
			work.Go(func() { g.run(ctx) })
		}
	}
	return work.Wait, nil
}

// isSteady is false of a clock that has been set back, too.
func (w *Watcher) isSteady(now time.Time) bool { return now.Sub(w.lastRound).Abs() <= longestGap }

// track brings the list of clusters up to date. One that has never been Active has nothing to be compared with.
func (w *Watcher) track(records []store.Cluster, now time.Time) {
	earlier := w.clusters
	w.clusters = make(map[string]*watched, len(records))
	changed := map[wire.ClusterRef]bool{}
	for _, record := range records {
		if record.Revision == 0 {
			continue
		}
		c := earlier[record.UID]
		if c == nil {
			c = &watched{}
		}
		if !c.record.UpdatedAt.Equal(record.UpdatedAt) {
			c.record = record
			c.noticed = now
			c.gradeBy(c.began.Add(chatterInterval))
			if isAtRest(record) {
				c.gradeBy(now)
				changed[record.Ref()] = true
			}
		}
		w.clusters[record.UID] = c
	}
	for _, c := range w.clusters {
		for other := range c.uses {
			if changed[wire.ClusterRef{Project: c.record.Project, Name: other}] {
				c.gradeBy(now)
			}
		}
	}
}
