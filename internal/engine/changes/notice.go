package changes

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/store"
	"caravan/internal/wire"
)

func hasFailed(change wire.Change) bool {
	return change.Finished() && change.State != wire.StateSucceeded && change.State != wire.StateUnchanged
}

func failureNotice(change wire.Change) wire.Notice {
	ending := map[string]string{
		wire.StateRefused:    "was refused",
		wire.StateRolledBack: "failed, and was rolled back",
		wire.StateCancelled:  "was cancelled",
		wire.StateIncomplete: "is incomplete",
	}[change.State]
	details := []string{fmt.Sprintf("%s asked for: %s", change.Actor, change.Summary)}
	if reason := change.Reason(); reason != "" {
		// The lines after it must fit in the notice too.
		details = append(details, wire.Abridge(reason, 1200))
	}
	if len(change.Leftovers) > 0 {
		details = append(details, "Left over: "+wire.Plural(len(change.Leftovers), "thing"))
	}
	details = append(details, fmt.Sprintf("See: caravan change show %s --number %d", change.Cluster, change.Number))
	notice := noticeOf(change, wire.TopicChangeFailed, ending, details)
	notice.Key = change.ID
	notice.Time = change.FinishedAt
	return notice
}

func approvalNotice(change store.Change, policy *cluster.Policy) wire.Notice {
	approvers := cmp.Or(strings.Join(policy.Approvers, ", "), "any other member")
	return noticeOf(change.Change, wire.TopicApprovalRequested, "waits for approval", []string{
		fmt.Sprintf("%s asked for: %s", change.Actor, change.Summary),
		"See the plan and decide: " + approveCommand(change.Change),
		"The request expires at " + wire.Moment(change.Waiting.Until),
		"Approvers: " + approvers,
	})
}

func decisionNotice(change wire.Change) wire.Notice {
	topic, event := wire.TopicApprovalGranted, "was approved"
	if change.Decision.Is(wire.Overridden) {
		topic, event = wire.TopicApprovalOverridden, "overrides the cluster's policy"
	}
	details := []string{fmt.Sprintf("%s asked for: %s", change.Actor, change.Summary), "It was " + change.Decision.String()}
	notice := noticeOf(change, topic, event, details)
	notice.Facts["by"] = change.Decision.By
	return notice
}

// noticeOf gives each notice a key of its own, as a change may ask for approval more than once.
func noticeOf(change wire.Change, topic, event string, details []string) wire.Notice {
	return wire.Notice{
		Key:     change.ID + "/" + rand.Text(),
		Topic:   topic,
		Project: change.Project,
		Cluster: change.Cluster,
		Title:   fmt.Sprintf("Change %d of cluster %s %s", change.Number, change.Cluster, event),
		Details: strings.Join(details, "\n"),
		Facts:   map[string]string{"change": strconv.Itoa(change.Number), "kind": change.Kind, "state": change.State, "actor": change.Actor},
	}
}
