package api

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"caravan/agent/protocol"
	"caravan/internal/document"
	"caravan/internal/wire"
	"caravan/workflows"
)

func (r routes) setSchedule(ctx context.Context, who caller, input *struct{ Body wire.ScheduleRequest }) (wire.Schedule, error) {
	options, every := &input.Body.SyncOptions, time.Duration(input.Body.EverySeconds)*time.Second
	if err := r.checkSync(who, options); err != nil {
		return wire.Schedule{}, err
	}
	schedule := wire.Schedule{Name: protocol.Digest([]byte(options.Project + ":" + options.Directory))[:10], ScheduleRequest: input.Body}
	id, schedules := wire.SyncIDPrefix+schedule.Name, r.Temporal.ScheduleClient()
	spec := client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: every}}}
	action := &client.ScheduleWorkflowAction{
		ID: id, Workflow: wire.WorkflowTemplateSync, Args: []any{*options}, TaskQueue: wire.TaskQueue,
		WorkflowTaskTimeout: workflows.TaskTimeout, StaticSummary: options.Summary(),
	}
	// The note is what a listing gets to see of a schedule. Without a catch-up window, Temporal would make up a year of missed runs.
	note := string(document.ValueOf(schedule))
	_, err := schedules.Create(ctx, client.ScheduleOptions{ID: id, Spec: spec, Action: action, Note: note, CatchupWindow: every, TriggerImmediately: true})
	if !errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return schedule, err
	}
	earlier := schedules.GetHandle(ctx, id)
	err = earlier.Update(ctx, client.ScheduleUpdateOptions{DoUpdate: func(client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
		return &client.ScheduleUpdate{Schedule: &client.Schedule{
			Action: action, Spec: &spec, Policy: &client.SchedulePolicies{CatchupWindow: every}, State: &client.ScheduleState{Note: note},
		}}, nil
	}})
	if err == nil {
		err = earlier.Trigger(ctx, client.ScheduleTriggerOptions{Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE})
	}
	return schedule, err
}

func (r routes) listSchedules(ctx context.Context, _ caller, _ *nothing) ([]wire.Schedule, error) {
	schedules := []wire.Schedule{}
	entries, err := r.Temporal.ScheduleClient().List(ctx, client.ScheduleListOptions{})
	for err == nil && entries.HasNext() {
		var entry *client.ScheduleListEntry
		if entry, err = entries.Next(); err != nil || !strings.HasPrefix(entry.ID, wire.SyncIDPrefix) {
			continue
		}
		// The list lags behind, and shortens notes.
		described, missing := r.Temporal.ScheduleClient().GetHandle(ctx, entry.ID).Describe(ctx)
		if missing != nil {
			continue
		}
		schedule := wire.Schedule{Name: strings.TrimPrefix(entry.ID, wire.SyncIDPrefix)}
		if _ = json.Unmarshal([]byte(described.Schedule.State.Note), &schedule); len(described.Info.NextActionTimes) > 0 {
			schedule.NextRun = described.Info.NextActionTimes[0]
		}
		schedules = append(schedules, schedule)
	}
	return schedules, err
}
