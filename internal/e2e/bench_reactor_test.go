package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func BenchmarkEventsForAMinute(b *testing.B) {
	p := startPlane(b)
	p.load(sumFormula)
	var sent tally
	var senders sync.WaitGroup
	api, began := p.apiClient(), time.Now()
	for range 3 {
		senders.Go(func() {
			for time.Since(began) < time.Minute {
				if events, acknowledge := sent.batch(2000, nothingMore); assert.NoError(b, post(b.Context(), api, wire.EventBatch{Events: events})) {
					acknowledge()
				}
			}
		})
	}
	senders.Wait()
	p.requireSum(&sent)
	samples{float64(sent.count.Load()) / time.Since(began).Seconds()}.report(b, "events stored and counted", "a second")
}

// BenchmarkEventToAction times from the start of the API call to the arrival of the webhook that the event fires.
func BenchmarkEventToAction(b *testing.B) {
	for _, nodes := range []int{0, 1000} {
		b.Run(fmt.Sprint(nodes, " nodes"), func(b *testing.B) {
			p, arrived := startPlane(b), make(chan time.Time, 1)
			hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived <- time.Now() }))
			defer hook.Close()
			p.load("beacons: status.reg\nforget: {key.timeout: [delete: 600]}\n"+onTag(map[string]string{"go": "runner.cmd func: webhook, arg: [hook]"}), "--webhook", "hook="+hook.URL)
			if nodes > 0 {
				p.apply(0, bareFile("b", nodes, ""))
				testkit.Await(b, "every node has reported twice", func() bool { return p.reactorStatus().Events > int64(2*nodes) })
			}
			api, delays := p.apiClient(), samples{}
			for i := range 100 {
				// More than the interval, and out of step with the beacons.
				time.Sleep(600*time.Millisecond + time.Duration(i)*2*time.Millisecond)
				began := time.Now()
				require.NoError(b, post(b.Context(), api, wire.EventBatch{Events: []wire.Event{{Tag: "go"}}}))
				delays = append(delays, (<-arrived).Sub(began).Seconds())
			}
			slices.Sort(delays)
			delays.report(b, "from event to action", "s")
			delays[98:99].report(b, "  the 99th percentile", "s")
		})
	}
}
