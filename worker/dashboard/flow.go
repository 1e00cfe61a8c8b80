package dashboard

import (
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/service"
	"caravan/internal/template"
	"caravan/internal/wire"
	"caravan/internal/wire/plantext"
)

// flow takes a form through its preview to the change that was shown.
type flow struct {
	path, action string
	// open returns the empty form, and what turns its values into an order.
	open func(*visit) (form, orderMaker, error)
}

type orderMaker func(values map[string]string) (order, error)

// order is something that can be previewed, and then carried out as it was shown.
type order interface {
	preview(v *visit) (proposal, error)
	// run takes the ticket of an earlier preview. It calls agree with what that plan is now, and stops if that refuses.
	run(v *visit, ticket, key string, agree func(proposal) error) (page, error)
}

// proposal is what an order would do.
type proposal struct {
	Items []wire.Applied
	// Ticket stands for exactly this.
	Ticket string
	MayRun bool
}

// Changes reports whether there is anything to do.
func (p proposal) Changes() bool {
	return slices.ContainsFunc(p.Items, func(item wire.Applied) bool {
		return item.Preview != nil && item.Preview.Changed || item.Preview == nil && item.Changes()
	})
}

// FirstCluster names one that would change.
func (p proposal) FirstCluster() string {
	for _, item := range p.Items {
		if item.Preview != nil && item.Preview.Changed {
			return item.Preview.Cluster
		}
	}
	return ""
}

// Endangered names the clusters whose data would be destroyed, or changed for good.
func (p proposal) Endangered() string {
	var names []string
	for _, item := range p.Items {
		if plan := item.Preview; plan != nil {
			losesData := plan.Deletes || len(plan.Removed(true))+len(plan.AllLosses()) > 0
			if losesData || plan.Confirm != "" || plan.Upgrade() != "" {
				names = append(names, plan.Cluster)
			}
		}
	}
	return strings.Join(names, " ")
}

func (p proposal) losses() (losses []wire.Loss) {
	for _, item := range p.Items {
		losses = append(losses, item.Preview.AllLosses()...)
	}
	return losses
}

// Dangers sums up the losses, which a plan's own digest need not cover.
func (p proposal) Dangers() string { return protocol.Digest([]byte(document.ValueOf(p.losses()))) }

var (
	errNotConfirmed = errors.New("type the name to go ahead")
	errPlanChanged  = errors.New("the plan has changed since it was shown, so nothing was done; this is the new one")
)

// The steps of a flow, as its buttons name them.
const (
	stepPreview = "preview"
	stepRun     = "run"
)

func (f flow) serve(v *visit) (page, error) {
	if err := v.who.Require(wire.RolePlanner); err != nil {
		return page{}, err
	}
	// A form that is sent twice leads to the same change.
	if key := v.r.PostForm.Get("key"); key != "" {
		if earlier, err := v.Changes.ByKey(v.ctx, v.who, v.r.PostForm.Get("first-cluster"), key); err == nil {
			return v.goTo(changeLink(earlier)), nil
		}
	}
	blank, makeOrder, err := f.open(v)
	if err != nil {
		return page{}, err
	}
	blank.fill(v.r.PostForm)
	step := v.r.PostForm.Get("step")
	if step != stepPreview && step != stepRun {
		return v.formPage(blank, v.r.URL.RequestURI()), nil
	}
	asked, err := makeOrder(blank.values())
	if err != nil {
		return v.refuseForm(blank, err)
	}
	var setback error
	if step == stepRun {
		var done page
		if done, setback = asked.run(v, v.r.PostForm.Get("ticket"), v.r.PostForm.Get("key"), v.agree); setback == nil {
			return done, nil
		}
		if !errors.Is(setback, errNotConfirmed) && !errors.Is(setback, errPlanChanged) {
			return v.refuseForm(blank, setback)
		}
	}
	shown, err := asked.preview(v)
	if err != nil {
		return v.refuseForm(blank, err)
	}
	return v.previewPage(blank, shown, setback), nil
}

func (v *visit) agree(now proposal) error {
	if now.Dangers() != v.r.PostForm.Get("dangers") {
		return errPlanChanged
	}
	if name := now.Endangered(); name != strings.TrimSpace(v.r.PostForm.Get("confirm")) && name != "" {
		return errNotConfirmed
	}
	return nil
}

func (v *visit) formPage(f form, target string) page {
	shown := page{template: "form", section: "fleet", title: f.Title, data: data{"Form": f, "Target": target}}
	if len(f.Problems) > 0 {
		shown.status = http.StatusUnprocessableEntity
	}
	return shown
}

// refuseForm shows the form again, with all that was typed, whatever has gone wrong.
func (v *visit) refuseForm(f form, err error) (page, error) {
	problems, isBadInput := problem.From(err)
	if !isBadInput {
		service.NoteRefusal(v.ctx, err)
		problems = problem.List{{Cause: v.explain(err).Message}}
	}
	f.place(problems)
	return v.formPage(f, v.r.URL.RequestURI()), nil
}

// shownItem is one document's part of a preview.
type shownItem struct {
	template.Result
	Plan *plantext.Summary
}

func (v *visit) previewPage(f form, shown proposal, setback error) page {
	var items []shownItem
	for _, item := range shown.Items {
		item.Diff = wire.Abridge(item.Diff, maxTextBytes)
		items = append(items, shownItem{Result: item.Result, Plan: plantext.Summarize(item.Preview)})
	}
	values := data{
		"Form": f, "Values": f.values(), "Target": v.r.URL.RequestURI(), "Proposal": shown, "Items": items, "Key": rand.Text(),
		"Setback": "", "IsUnconfirmed": errors.Is(setback, errNotConfirmed),
	}
	preview := page{template: "preview", section: "fleet", title: "Preview: " + f.Title, data: values}
	if setback != nil {
		values["Setback"] = setback.Error()
		preview.status = http.StatusConflict
	}
	return preview
}
