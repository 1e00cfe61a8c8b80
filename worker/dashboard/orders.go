package dashboard

import (
	"encoding/json"
	"slices"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/template"
	"caravan/internal/wire"
)

// request is an order for one change of a cluster.
type request struct {
	cluster string
	wire.ChangeRequest
}

func (r request) preview(v *visit) (proposal, error) {
	standing, err := v.Clusters.Glance(v.ctx, v.who, r.cluster)
	if err != nil {
		return proposal{}, err
	}
	r.DryRun = true
	reply, err := v.Changes.Request(v.ctx, v.who, r.cluster, r.ChangeRequest)
	if err != nil {
		return proposal{}, err
	}
	return proposal{Items: []wire.Applied{{ChangeReply: reply}}, Ticket: reply.Preview.Digest, MayRun: v.who.MayChange(standing.Provider)}, nil
}

func (r request) run(v *visit, ticket, key string, agree func(proposal) error) (page, error) {
	now, err := r.preview(v)
	if err != nil {
		return page{}, err
	}
	if now.Ticket != ticket {
		return page{}, errPlanChanged
	}
	if err := agree(now); err != nil {
		return page{}, err
	}
	r.Key = key
	r.IfPlan = ticket
	r.PlanInputs = now.Items[0].Preview.Inputs
	r.AllowDataLoss = len(now.losses()) > 0
	reply, err := v.Changes.Request(v.ctx, v.who, r.cluster, r.ChangeRequest)
	if err != nil || reply.Change == nil {
		return v.goTo("clusters/" + r.cluster), err
	}
	return v.goTo(changeLink(*reply.Change)), nil
}

// application is an order to apply a file. Its ticket is a saved plan.
type application struct {
	text   string
	origin origin
	// after is where one goes if no cluster changes.
	after string
}

func (a application) preview(v *visit) (proposal, error) {
	file := document.File{Name: "cluster.yaml", Content: []byte(a.text)}
	asked := wire.ApplyRequest{Files: []document.File{file}, IfRevision: a.origin.revision, DryRun: true, SavePlan: true}
	reply, err := v.Applier.Apply(v.ctx, v.who, asked)
	if err != nil {
		return proposal{}, err
	}
	shown := proposal{Items: reply.Items, Ticket: string(document.ValueOf(reply.Plan.Ticket())), MayRun: v.has(wire.RoleMember)}
	for _, item := range reply.Items {
		if item.Kind != template.KindClusterFile {
			continue
		}
		if a.origin.cluster != "" && item.Name != a.origin.cluster {
			return proposal{}, problem.New("this form is only for cluster "+a.origin.cluster, "keep its name")
		}
		shown.MayRun = shown.MayRun && v.who.MayChange(item.Provider)
	}
	return shown, nil
}

func (a application) run(v *visit, ticket, key string, agree func(proposal) error) (page, error) {
	asked := wire.ApplyRequest{Plan: &wire.PlanTicket{}, DryRun: true}
	if json.Unmarshal([]byte(ticket), asked.Plan) != nil {
		return page{}, errPlanChanged
	}
	reply, err := v.Applier.Apply(v.ctx, v.who, asked)
	if _, isRefused := problem.From(err); isRefused {
		return page{}, errPlanChanged
	}
	if err != nil {
		return page{}, err
	}
	now := proposal{Items: reply.Items}
	if err := agree(now); err != nil {
		return page{}, err
	}
	asked = wire.ApplyRequest{Plan: asked.Plan, Key: key, AllowRemoval: true, AllowDataLoss: len(now.losses()) > 0}
	if reply, err = v.Applier.Apply(v.ctx, v.who, asked); err != nil {
		return page{}, err
	}
	return a.outcome(v, reply.Items), nil
}

// outcome leads to the one change. A secret that is shown only once needs a page of its own, and so do several changes.
func (a application) outcome(v *visit, items []wire.Applied) page {
	changed := slices.DeleteFunc(slices.Clone(items), func(item wire.Applied) bool { return item.Change == nil })
	hasSecret := slices.ContainsFunc(items, func(item wire.Applied) bool { return item.SigningSecret != "" })
	switch {
	case len(changed) == 1 && !hasSecret:
		return v.goTo(changeLink(*changed[0].Change))
	case len(changed) == 0 && !hasSecret && a.after != "":
		return v.goTo(a.after)
	}
	return page{template: "applied", section: "fleet", title: "Applied", data: items}
}
