package run

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"caravan/internal/engine/changes"
	"caravan/internal/plan"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

const (
	longestProgressPause = time.Minute
	maxProgressBytes     = 200
)

// reportProgress logs how far the first node of a batch that can say so has come, until it is stopped.
// It asks less and less often, so that a step of hours leaves a log that can be read.
func (j *job) reportProgress(ctx context.Context, phase wire.Phase, batch []plan.Work) (stop func()) {
	i := slices.IndexFunc(batch, func(work plan.Work) bool { return work.Progress != nil })
	if i < 0 {
		return func() {}
	}
	work := batch[i]
	ctx, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for pause := j.runner.timeouts.Progress; wait.Sleep(ctx, pause); pause = min(pause+pause/4, longestProgressPause) {
			answer := strings.TrimSpace(j.fleet.Ask(ctx, work.Node, *work.Progress))
			lastLine := answer[strings.LastIndexByte(answer, '\n')+1:]
			if lastLine == "" {
				continue
			}
			// A line that is not logged costs nothing.
			_ = j.update(ctx, func(u *changes.Update) error {
				return u.Log(ctx, phase, work.Node+": "+wire.Abridge(j.fleet.Redact(lastLine), maxProgressBytes))
			})
		}
	})
	return func() {
		cancel()
		reporter.Wait()
	}
}
