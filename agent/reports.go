package agent

import (
	"context"
	"errors"
	"slices"

	"caravan/agent/internal/shipper"
	"caravan/agent/internal/steps"
	"caravan/agent/internal/watch"
	"caravan/agent/protocol"
)

// maxReportBytes leaves room for other events in a call, which may have 1 MiB.
const maxReportBytes = 256 << 10

// newWatcher returns the watcher through which every inspection of the node goes.
func newWatcher(executor *steps.Executor, notes *notes, id *identity, archiver *shipper.Shipper) *watch.Watcher {
	disks := &watch.Disks{Root: executor.Host.Root}
	return watch.New(func(ctx context.Context, request protocol.InspectRequest) protocol.Inspection {
		seen := executor.Inspect(ctx, request)
		seen.NoteRevision = notes.revision()
		seen.Disks = disks.Measure(request.Disks)
		seen.Backlog = archiver.Backlog()
		seen.CertificateEnds = id.certificate().Leaf.NotAfter
		return seen
	})
}

// reporter posts events, and adds the node's report to them.
type reporter struct {
	watcher *watch.Watcher
	post    func(ctx context.Context, route string, request, reply any) error
	// delivered is the digest of the last report that a worker has had.
	delivered string
}

func (r *reporter) send(ctx context.Context, events []protocol.Event) (reply protocol.EventsReply, err error) {
	defer func() { r.watcher.HeardBy(reply.Watcher) }()
	report, current := r.watcher.Report()
	if !current {
		err = r.post(ctx, protocol.RouteEvents, events, &reply)
		return reply, err
	}
	err = r.post(ctx, protocol.RouteEvents, append(slices.Clip(events), r.eventOf(report)), &reply)
	if err == nil {
		r.delivered = report.Digest
	}
	if errors.Is(err, errRefused) {
		// While workers are upgraded one by one, those of the first release refuse a call that has a report.
		err = r.post(ctx, protocol.RouteEvents, events, &reply)
	}
	return reply, err
}

func (r *reporter) eventOf(report protocol.Report) protocol.Event {
	if report.Digest != r.delivered {
		if whole := newEvent(protocol.EventReport, report); len(whole.Data) <= maxReportBytes {
			return whole
		}
	}
	report.Seen = nil
	return newEvent(protocol.EventReport, report)
}
