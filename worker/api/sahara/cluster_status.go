package sahara

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/service"
	"caravan/internal/wire"
)

// saharaStatuses maps those of Caravan's statuses that Sahara lacks. Only Stopped has no equivalent.
var saharaStatuses = map[string]string{
	wire.StatusDegraded: wire.StatusError, "Customizing": "Configuring", "Updating": "Configuring", "Operating": "Configuring",
	"Restoring": "Configuring", "Maintaining": "Configuring", "Stopping": "Configuring", "Verifying": "Starting",
	"RollingBack": "Deleting Instances",
}

// status is not Active while a change waits, because that is when a client stops waiting.
func (v clusterViewer) status(view wire.ClusterView) (status, description string) {
	for _, change := range v.pending {
		if change.ClusterUID != view.UID || view.Status != wire.StatusActive {
			continue
		}
		if change.Waiting != nil {
			return "Waiting", fmt.Sprintf("change %d (%s) %s", change.Number, change.Summary, change.Waiting)
		}
		return "Validating", ""
	}
	return cmp.Or(saharaStatuses[view.Status], view.Status), view.StatusDescription
}

func verificationObject(view wire.ClusterView, health wire.HealthHistory) object {
	id := derivedID(view.UID, "verification")
	checks := []object{}
	for _, check := range health.Checks {
		checks = append(checks, object{
			"id": derivedID(id, check.Name), "verification_id": id, "name": check.Name, "status": strings.ToUpper(check.Status),
			"description": check.Detail,
		})
	}
	status := strings.ToUpper(health.Status)
	if health.Status == wire.HealthUnknown {
		status = "CHECKING"
	}
	return object{"id": id, "cluster_id": uuidOf(view.UID), "status": status, "checks": checks, "updated_at": moment(health.Since)}
}

// progress has a step for each phase of the cluster's last change.
func (c *call) progress(name string) ([]object, error) {
	changes, err := c.Service.Changes.List(c.ctx, c.who, name)
	if err != nil || len(changes) == 0 {
		return []object{}, err
	}
	last := changes[len(changes)-1]
	log, err := c.Service.Changes.Follow(c.ctx, c.who, service.ChangeRef{Cluster: name, Number: last.Number, UID: last.ClusterUID}, 0, 0)
	steps := []object{}
	for rest := log.Progress; len(rest) > 0; {
		length := slices.IndexFunc(rest, func(line wire.Progress) bool { return line.Phase != rest[0].Phase })
		if length < 0 {
			length = len(rest)
		}
		steps = append(steps, c.stepObject(log.Change, rest[:length], length == len(rest)))
		rest = rest[length:]
	}
	return steps, err
}

func (c *call) stepObject(change wire.Change, lines []wire.Progress, isLast bool) object {
	phase := lines[0].Phase
	var successful any = change.Failure == nil || change.Failure.Phase != phase
	if isLast && !change.Finished() {
		successful = nil
	}
	id := derivedID(change.ID, strconv.Itoa(lines[0].Sequence))
	step := object{
		"id": id, "cluster_id": uuidOf(change.ClusterUID), "step_type": change.Summary, "step_name": phase, "successful": successful,
		"total": len(lines), "created_at": moment(lines[0].Time), "updated_at": moment(lines[len(lines)-1].Time),
	}
	if strings.EqualFold(c.r.URL.Query().Get("show_progress"), "true") {
		events := []object{}
		for _, line := range lines {
			events = append(events, object{"step_id": id, "event_info": line.Message, "successful": successful, "created_at": moment(line.Time)})
		}
		step["events"] = events
	}
	return step
}
