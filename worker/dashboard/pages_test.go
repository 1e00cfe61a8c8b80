package dashboard

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"caravan/internal/wire"
)

func TestATimelineMarksTheStageThatDidNotFinish(t *testing.T) {
	lines := []wire.Progress{{Phase: wire.PhaseSpawn}, {Phase: wire.PhaseStart}, {Phase: wire.PhaseStart}, {Phase: wire.PhaseRollback}}
	for state, last := range map[string]string{
		wire.StateRunning: "running", wire.StateRolledBack: "done", wire.StateCancelled: "done", wire.StateIncomplete: "incomplete",
	} {
		var states []string
		for _, s := range timelineOf(wire.ChangeProgress{Change: wire.Change{State: state}, Progress: lines}) {
			states = append(states, s.State)
		}
		assert.Equal(t, []string{"done", "failed", last}, states, state)
	}
}

func TestALoginLeadsOnlyToTheDashboard(t *testing.T) {
	for next, want := range map[string]string{
		"//example.invalid/":                         "/dashboard/",
		"/dashboard/projects/../../v1":               "/dashboard/",
		"https://example.invalid/dashboard/projects": "/dashboard/",
		"/dashboard/projects/p/?q=red":               "/dashboard/projects/p/?q=red",
	} {
		assert.Equal(t, want, nextOf(httptest.NewRequest(http.MethodGet, "/?next="+url.QueryEscape(next), nil)), next)
	}
}

func TestAPlotSpansItsNumbers(t *testing.T) {
	assert.Equal(t, "0.0,45.0 120.0,24.0 240.0,3.0", plotOf("", []float64{-1e308, 0, 1e308}).Points)
	assert.Equal(t, "0.0,24.0 240.0,24.0", plotOf("", []float64{7, 7}).Points)
}

func TestAFormCarriesNoMoreThanACluster(t *testing.T) {
	carry := func(base string) (tree, error) {
		v := visit{r: &http.Request{PostForm: url.Values{"base": {base}}}}
		return v.carried(nil)
	}
	withGroups := func(count int) string { return `{"node_groups": [` + strings.Repeat("{},", count-1) + "{}]}" }
	file, err := carry(withGroups(100))
	assert.NoError(t, err)
	assert.Len(t, file["node_groups"], 100)
	_, err = carry(withGroups(101))
	assert.ErrorContains(t, err, "more than 100 groups")
	_, err = carry(strings.Repeat(" ", 1<<20) + "{}")
	assert.ErrorContains(t, err, "larger than 1 MiB")
}

func TestPagesOfALongListTakeTurns(t *testing.T) {
	var reading atomic.Int32
	show := oneAtATime(func(*visit) (page, error) {
		assert.EqualValues(t, 1, reading.Add(1))
		time.Sleep(time.Millisecond)
		reading.Add(-1)
		return page{}, nil
	})
	var pages sync.WaitGroup
	for range 10 {
		pages.Go(func() { _, _ = show(nil) })
	}
	pages.Wait()
}
