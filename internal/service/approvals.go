package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"caravan/internal/engine/audit"
	"caravan/internal/engine/changes"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/sys/shell"
	"caravan/internal/wire"
)

// Plan says what a held change would do if it started now.
func (c *Changes) Plan(ctx context.Context, who Caller, which ChangeRef) (wire.PendingPlan, error) {
	if err := who.Require(wire.RolePlanner); err != nil {
		return wire.PendingPlan{}, err
	}
	change, err := c.find(ctx, who, which)
	if err != nil {
		return wire.PendingPlan{}, err
	}
	preview, err := c.holds.Preview(ctx, change)
	if err != nil {
		return wire.PendingPlan{}, err
	}
	if !who.seesSecrets() {
		maskPreview(preview)
	}
	scripts, scriptsErr := c.scriptTerms(ctx, change, preview)
	followers, followersErr := c.followerTerms(ctx, change)
	terms := slices.Concat(termsOf(change.Request, who.seesSecrets()), scripts, followers)
	return wire.PendingPlan{Preview: preview, Terms: terms}, errors.Join(scriptsErr, followersErr)
}

// scriptTerms names the ConfigMaps that are no longer what the requester saw, if the change runs any script.
func (c *Changes) scriptTerms(ctx context.Context, change store.Change, preview *wire.Preview) ([]string, error) {
	if !slices.ContainsFunc(preview.Nodes, func(node wire.NodePreview) bool { return len(node.Scripts) > 0 }) {
		return nil, nil
	}
	now, err := changes.ScriptDigests(ctx, c.store.Queries, change.Project)
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(now)), func(name string) bool { return now[name] == change.AskedScripts[name] })
	if len(changed) == 0 {
		return nil, err
	}
	names := wire.Abridge(strings.Join(changed, ", "), 500)
	return []string{"These ConfigMaps have changed since it was asked for: " + names + ". `caravan hook render` shows a script."}, err
}

// followerTerms names the changes of other clusters that this one holds back.
func (c *Changes) followerTerms(ctx context.Context, change store.Change) (terms []string, _ error) {
	waiting, err := c.store.AllOpenChanges(ctx)
	for _, other := range waiting {
		if slices.ContainsFunc(other.Request.After, func(awaited wire.Awaited) bool { return awaited.Change == change.ID }) {
			terms = append(terms, "After it comes "+describeChange(other.Change))
		}
	}
	return terms, err
}

// termsOf lists what an approver must know of a request, and its preview does not say.
func termsOf(request wire.Request, seesSecrets bool) (terms []string) {
	if command := commandOf(request); len(command) > 0 && seesSecrets {
		terms = append(terms, "The command is: "+shell.Join(command))
	}
	for _, name := range slices.Sorted(maps.Keys(request.Parameters)) {
		if seesSecrets {
			terms = append(terms, "The parameter "+name+" is: "+request.Parameters[name])
		}
	}
	if request.AllowDataLoss {
		terms = append(terms, "It may destroy the last copy of data.")
	}
	if len(request.IgnoreChecks) > 0 {
		terms = append(terms, "It goes on although these checks are red: "+strings.Join(request.IgnoreChecks, ", "))
	}
	if request.KeepFailed {
		terms = append(terms, "If it fails, it is not rolled back.")
	}
	return terms
}

func commandOf(request wire.Request) []string {
	if request.Roll != nil {
		return request.Roll.Command
	}
	return request.Command
}

// Approve lets a held change go on with the plan that it has now. With an override, it also waits for no window.
func (c *Changes) Approve(ctx context.Context, who Caller, which ChangeRef, approval wire.ApprovalRequest) (wire.Change, error) {
	audit.NoteOverride(ctx, approval.Override)
	if err := who.mayAsk(false, approval.Override); err != nil {
		return wire.Change{}, err
	}
	change, err := c.findToDecide(ctx, who, which, approval.Reason)
	if err != nil {
		return wire.Change{}, err
	}
	if approval.Override != "" {
		err = c.holds.Decide(ctx, change, wire.Decision{Verdict: wire.Overridden, By: who.Name, Reason: approval.Override})
	} else if err = c.mayApprove(ctx, who, change); err == nil {
		err = c.holds.Approve(ctx, change, wire.Decision{Verdict: wire.Approved, By: who.Name, Reason: approval.Reason, Plan: approval.IfPlan})
	}
	if err != nil {
		return wire.Change{}, err
	}
	return c.afterDecision(ctx, change.ID)
}

func (c *Changes) mayApprove(ctx context.Context, who Caller, change store.Change) error {
	if change.Actor == who.Name && !change.Own {
		return refuse(Forbidden, "token %s has asked for change %d, so another must approve it", who.Name, change.Number)
	}
	return c.mayDecide(ctx, who, change)
}

func (c *Changes) mayDecide(ctx context.Context, who Caller, change store.Change) error {
	record, err := c.store.FindCluster(ctx, change.Ref())
	if err != nil {
		return err
	}
	if !record.Policy.HasApprover(who.Name) {
		return refuse(Forbidden, "the approvers of cluster %s are: %s", record.Name, strings.Join(record.Policy.Approvers, ", "))
	}
	return nil
}

func (c *Changes) mayReject(ctx context.Context, who Caller, change store.Change) error {
	if who.is(wire.RoleAdmin) {
		return nil
	}
	return c.mayDecide(ctx, who, change)
}

// Reject ends a held change as refused.
func (c *Changes) Reject(ctx context.Context, who Caller, which ChangeRef, rejection wire.RejectionRequest) (wire.Change, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return wire.Change{}, err
	}
	change, err := c.findToDecide(ctx, who, which, rejection.Reason)
	if err != nil {
		return wire.Change{}, err
	}
	if err := c.mayReject(ctx, who, change); err != nil {
		return wire.Change{}, err
	}
	if err := c.holds.Decide(ctx, change, wire.Decision{Verdict: wire.Rejected, By: who.Name, Reason: rejection.Reason}); err != nil {
		return wire.Change{}, err
	}
	return c.afterDecision(ctx, change.ID)
}

func (c *Changes) findToDecide(ctx context.Context, who Caller, which ChangeRef, reason string) (store.Change, error) {
	var problems problem.List
	wire.CheckReason(&problems, "reason", reason)
	if len(problems) > 0 {
		return store.Change{}, problems
	}
	change, err := c.find(ctx, who, which)
	if err == nil {
		noteChange(ctx, change.Change)
	}
	return change, err
}

// afterDecision tells the change's workflow. The decision is on record already, so a worker makes up for a call that fails.
func (c *Changes) afterDecision(ctx context.Context, id string) (wire.Change, error) {
	change, err := c.store.Change(ctx, id)
	if err != nil {
		return wire.Change{}, fmt.Errorf("reading the change %s: %w", id, err)
	}
	if change.Decision != nil {
		audit.Note(ctx, change.Decision.String())
	}
	if change.Held {
		if err := c.lifecycles.Wake(ctx, changes.TicketOf(change)); err != nil {
			slog.Warn("a held change hears of a decision late", "change", id, "error", err)
		}
	}
	return c.linked(change.Change), nil
}
