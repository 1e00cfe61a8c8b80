package cluster

import (
	"fmt"
	"time"

	"caravan/internal/cluster/cron"
	"caravan/internal/problem"
)

const maxWindows = 20

// Window is a recurring time in which changes may start.
type Window struct {
	// Schedule says when it opens.
	Schedule string `json:"schedule" file:"required"`
	Duration string `json:"duration" file:"required"`
	TimeZone string `json:"time_zone,omitempty"`
}

// NextOpening returns the zero time if a change may start at a moment, and otherwise when the next window opens.
func (p *Policy) NextOpening(now time.Time) time.Time {
	if p == nil {
		return time.Time{}
	}
	var earliest time.Time
	for _, window := range p.Windows {
		opening := window.openingAround(now)
		if !opening.After(now) {
			return time.Time{}
		}
		if earliest.IsZero() || opening.Before(earliest) {
			earliest = opening
		}
	}
	return earliest.UTC()
}

// openingAround returns the first opening that has not closed again at a moment.
func (w Window) openingAround(now time.Time) time.Time {
	// This worker may lack a time zone that another has accepted. The window then stays shut, and is looked at again.
	lookAgain := now.Truncate(time.Hour).Add(time.Hour)
	zone, err := cron.Zone(w.TimeZone)
	if err != nil {
		return lookAgain
	}
	schedule, err := cron.Parse(w.Schedule, zone)
	if err != nil {
		return lookAgain
	}
	length, _ := time.ParseDuration(w.Duration)
	opening := schedule.Next(now.Add(-length))
	if opening.IsZero() {
		return lookAgain
	}
	return opening
}

func checkWindows(problems *problem.List, windows []Window) {
	if len(windows) > maxWindows {
		problems.Add("policy.windows", fmt.Sprintf("there are %d", len(windows)), fmt.Sprintf("list at most %d", maxWindows))
		return
	}
	for i, window := range windows {
		path := fmt.Sprintf("policy.windows[%d]", i)
		_, err := cron.Zone(window.TimeZone)
		problems.AddAt(path+".time_zone", err)
		_, err = cron.Parse(window.Schedule, time.UTC)
		problems.AddAt(path+".schedule", err)
		checkWait(problems, path+".duration", window.Duration)
	}
}
