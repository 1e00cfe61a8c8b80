package cluster_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"caravan/internal/cluster"
	"caravan/internal/problem"
)

func TestAWindowFollowsItsZoneThroughTheYear(t *testing.T) {
	policy := &cluster.Policy{Windows: []cluster.Window{{Schedule: "0 22 * * 6", Duration: "4h", TimeZone: "Europe/Berlin"}}}
	for now, want := range map[string]string{
		"2027-01-02T20:59:59Z": "2027-01-02T21:00:00Z",
		"2027-01-02T21:00:00Z": "",
		"2027-01-03T00:59:59Z": "",
		"2027-01-03T01:00:00Z": "2027-01-09T21:00:00Z",
		"2027-03-28T12:00:00Z": "2027-04-03T20:00:00Z",
	} {
		at, _ := time.Parse(time.RFC3339, now)
		opening, _ := time.Parse(time.RFC3339, want)
		assert.Equal(t, opening, policy.NextOpening(at), now)
	}
}

func TestTheNextOpeningIsTheFirstMinuteInAnyWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const day = 24 * 60
		policy := &cluster.Policy{}
		var isOpen [day]bool
		for range rapid.IntRange(1, 3).Draw(t, "windows") {
			start, length := rapid.IntRange(0, day-1).Draw(t, "start"), rapid.IntRange(1, 600).Draw(t, "minutes")
			window := cluster.Window{Schedule: fmt.Sprintf("%d %d * * *", start%60, start/60), Duration: fmt.Sprint(length, "m")}
			policy.Windows = append(policy.Windows, window)
			for minute := range length {
				isOpen[(start+minute)%day] = true
			}
		}
		midnight := time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)
		second := rapid.IntRange(0, day*60-1).Draw(t, "second")
		var want time.Time
		for minute := second / 60; !isOpen[minute%day]; minute++ {
			want = midnight.Add(time.Duration(minute+1) * time.Minute)
		}
		require.Equal(t, want, policy.NextOpening(midnight.Add(time.Duration(second)*time.Second)))
	})
}

func TestAllThatIsWrongWithAPolicyIsToldAtOnce(t *testing.T) {
	policy := &cluster.Policy{
		Approvers: []string{"On Call"}, ExpireAfter: "3", Exempt: []string{"reactors"},
		Windows: []cluster.Window{{Schedule: "at night", Duration: "0s", TimeZone: "Mars"}},
	}
	var problems problem.List
	policy.Check(&problems)
	var paths []string
	for _, found := range problems {
		paths = append(paths, found.Path)
	}
	assert.ElementsMatch(t, []string{
		"policy.approvers[0]", "policy.expire_after", "policy.exempt[0]",
		"policy.windows[0].schedule", "policy.windows[0].duration", "policy.windows[0].time_zone",
	}, paths)
}

func TestAFileThatAddsWindowsKeepsItsTemplatesApprovals(t *testing.T) {
	own := &cluster.Policy{Windows: []cluster.Window{{Schedule: "@daily", Duration: "1h"}}}
	merged := own.Over(&cluster.Policy{RequireApproval: new(true)})
	assert.True(t, merged.RequiresApproval())
	assert.Len(t, merged.Windows, 1)
}
