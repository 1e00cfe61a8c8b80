package bus

import (
	"time"

	"caravan/internal/wait"
)

// Lag is how late this process, or an event in it, may run before nodes stop being blamed for their silence.
const Lag = 2 * time.Second

// ear knows since when events have been taken in without a gap.
type ear struct{ since, checked time.Time }

// check notices that the process has stood still. It reads the wall clock, as the monotonic one stops while a machine sleeps.
func (e *ear) check(now time.Time) {
	if now = now.Round(0); now.Sub(e.checked) > Lag {
		e.since = now
	}
	e.checked = now
}

func (e *ear) checkLane(l *lane, now time.Time) {
	if due, waiting := l.due(); waiting && now.Sub(due) > Lag {
		e.since = now
	}
}

func (b *Bus) watchClock() {
	for wait.Sleep(b.ctx, Lag/4) {
		b.mu.Lock()
		b.ear.check(time.Now())
		b.mu.Unlock()
	}
}

// Interrupted records that an event may just have been turned away.
func (b *Bus) Interrupted() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ear.since = time.Now()
}

// ListeningSince is the time since which every beacon that came has been passed on promptly.
func (b *Bus) ListeningSince(project string) time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ear.check(time.Now())
	if l := b.lanes[project]; l != nil {
		b.ear.checkLane(l, time.Now())
	}
	return b.ear.since.UTC()
}
