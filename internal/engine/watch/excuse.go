package watch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// longestStage is how long a change that makes no progress goes on excusing anything.
const longestStage = 30 * time.Minute

// catchUpTime is how long nodes may still wait for one that has been restarted.
const catchUpTime = 15 * time.Second

// excuse is all that may be amiss in a cluster just now without being a fault. The zero value excuses nothing.
type excuse struct {
	// everything is set for a cluster that is not meant to be running. It is not graded, and so comes to read unknown.
	everything bool
	// changing is set while the nodes are on their way from the revision to the next.
	changing bool
	// halfDone is set when dead members are out, and their successors have yet to come. That is no recovery.
	halfDone bool
	// restarting nodes may have their services down. Absent ones may be gone altogether.
	// A node whose restart is over is in the map as false, for as long as others may wait for it.
	restarting, absent map[string]bool
	// away nodes are being maintained, and may not even answer.
	away []string
}

// excuseFor is the one place that says what is excused.
func excuseFor(ctx context.Context, q store.Queries, record store.Cluster, now time.Time) (excuse, error) {
	open, err := q.OpenChanges(ctx, record.UID)
	if err != nil {
		return excuse{}, fmt.Errorf("listing the open changes: %w", err)
	}
	for _, change := range open {
		isMoving := now.Sub(change.LastProgress.Time) < longestStageOf(change.Request)
		switch {
		case change.Previous != 0 && change.PlanOf == "":
			return excuse{changing: true, halfDone: true}, nil
		case change.State != wire.StateRunning || !isMoving:
		case wire.KindOf(change.Kind).Deletes():
			return excuse{everything: true}, nil
		case change.PlanOf != "":
			return excuseOfChange(ctx, q, change, now)
		}
	}
	return excuse{}, nil
}

// longestStageOf allows a roll the time that it gives its command, and then its reboot.
func longestStageOf(request wire.Request) time.Duration {
	if request.Roll == nil {
		return longestStage
	}
	return longestStage + 2*request.Roll.Timeout()
}

func excuseOfChange(ctx context.Context, q store.Queries, change store.Change, now time.Time) (excuse, error) {
	owner, err := q.Change(ctx, change.PlanOf)
	if err != nil {
		return excuse{}, fmt.Errorf("reading the change %s: %w", change.PlanOf, err)
	}
	p, err := q.Plan(ctx, change.PlanOf)
	if errors.Is(err, store.ErrNotFound) {
		return excuse{}, nil // it has just ended
	}
	if err != nil {
		return excuse{}, fmt.Errorf("reading the plan of %s: %w", change.PlanOf, err)
	}
	e := excuse{changing: true, halfDone: change.Previous != 0, restarting: map[string]bool{}, absent: map[string]bool{}}
	if change.Phase == wire.PhaseRelease || change.Phase == wire.PhaseDecommission {
		for _, node := range p.Remove {
			e.absent[node] = true
		}
	}
	begun := p.Stages[:min(owner.Reached, len(p.Stages))]
	for i, stage := range begun {
		e.take(stage, i == len(begun)-1)
	}
	if now.Sub(change.LastProgress.Time) > catchUpTime {
		maps.DeleteFunc(e.restarting, func(_ string, isRestarting bool) bool { return !isRestarting })
	}
	return e, nil
}

// take adds what a stage does to the nodes. One that has started a node and is over has waited for it too.
func (e *excuse) take(stage plan.Stage, isUnderWay bool) {
	stops := func(step protocol.Step) bool { return step.StopService != "" }
	starts := func(step protocol.Step) bool { return step.StartService != nil || step.Run != nil && step.Run.Offline }
	// A plugin's operation may keep a node from serving, as etcd's defragment does.
	mayPause := stage.Restarts || stage.Phase == wire.PhaseOperate
	for _, node := range stage.Expels {
		e.absent[node] = true
	}
	for _, node := range stage.Around {
		e.restarting[node] = isUnderWay
	}
	if stage.Maintains && isUnderWay {
		e.away = stage.Nodes()
	}
	for _, work := range stage.Work {
		switch {
		case stage.Maintains, slices.ContainsFunc(work.Steps, starts):
			e.restarting[work.Node] = isUnderWay
		case slices.ContainsFunc(work.Steps, stops), mayPause && isUnderWay:
			e.restarting[work.Node] = true
		}
	}
}

func (e excuse) covers(survey plan.Survey, node string) bool {
	return e.mayBeSilent(node) || e.restarting[node] && survey.Reachable(node)
}

func (e excuse) mayBeSilent(node string) bool { return e.absent[node] || slices.Contains(e.away, node) }

// forgive returns the survey as it would be without what is excused.
func (e excuse) forgive(revision *plan.Revision, survey plan.Survey) plan.Survey {
	if e.hasLostQuorum(revision, survey) {
		return survey
	}
	forgiven := plan.Survey{Nodes: map[string]plan.Report{}}
	forgiven.Leader = survey.Leader
	forgiven.Roles = survey.Roles
	if revision.Origin != nil {
		// The old members are left out: a node that restarts does not hear them, and one that is retired falls silent.
		for _, node := range revision.Cluster.NodeNames() {
			forgiven.Members = append(forgiven.Members, plugin.Member{Node: node})
		}
	}
	allHealthy := true
	mayWait := len(e.restarting) > 0
	for node := range e.restarting {
		mayWait = mayWait && (survey.Reachable(node) || e.mayBeSilent(node))
	}
	for name, report := range survey.Nodes {
		allHealthy = allHealthy && survey.Healthy(name)
		forgiven.Nodes[name] = plan.Report{
			Unreachable: report.Unreachable, Unready: report.Unready, Down: report.Down,
			LostData: report.LostData, Outdated: report.Outdated,
			Services: report.Services, Disks: report.Disks, CertificateEnds: report.CertificateEnds, Backlog: report.Backlog,
		}
		// Once the change has stopped a service, another that runs may be waiting for it, as a replica does for its primary.
		waitsForAnother := mayWait && forgiven.Waiting(name)
		if e.covers(survey, name) || waitsForAnother {
			forgiven.Nodes[name] = plan.Report{Disks: report.Disks, CertificateEnds: report.CertificateEnds}
		}
	}
	// The plugin counts the members by the old revision. But what it finds red among healthy nodes is not the change's doing.
	for _, check := range survey.Checks {
		if check.Status == plugin.Green || check.Status == plugin.Red && allHealthy {
			forgiven.Checks = append(forgiven.Checks, check)
		}
	}
	return forgiven
}

// hasLostQuorum is false where the change itself has to take the quorum, as from one or two voters.
func (e excuse) hasLostQuorum(revision *plan.Revision, survey plan.Survey) bool {
	return slices.ContainsFunc(revision.Layout.Quorums(), func(set plugin.Set) bool {
		var voters, spared, healthy int
		for _, name := range revision.Voters(set) {
			if e.absent[name] {
				continue
			}
			voters++
			if !e.covers(survey, name) {
				spared++
			}
			if survey.Serves(name, set) {
				healthy++
			}
		}
		majority := plan.Majority(voters)
		return spared >= majority && healthy < majority
	})
}

// withoutDrift is for a cluster that is being changed, whose nodes are meant to differ from the revision.
func withoutDrift(survey plan.Survey) plan.Survey {
	survey.Nodes = maps.Clone(survey.Nodes)
	for name, report := range survey.Nodes {
		report.DriftedFiles = nil
		report.DriftedServices = nil
		report.SurplusFiles = nil
		report.DriftedImage = false
		survey.Nodes[name] = report
	}
	return survey
}
