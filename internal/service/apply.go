package service

import (
	"context"
	"slices"

	"caravan/internal/document"
	"caravan/internal/engine/audit"
	"caravan/internal/engine/draft"
	"caravan/internal/engine/notify"
	"caravan/internal/engine/savedplan"
	"caravan/internal/engine/sets"
	"caravan/internal/engine/templates"
	"caravan/internal/engine/views"
	"caravan/internal/hook"
	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/template"
	"caravan/internal/wire"
)

// Applier brings about what a user's files describe.
type Applier struct {
	store    *store.Store
	library  *templates.Library
	views    *views.Views
	drafts   *draft.Drafter
	changes  *Changes
	notifier *notify.Notifier
}

// application is one apply. It checks every document before it changes anything.
type application struct {
	*Applier
	who      Caller
	request  wire.ApplyRequest
	problems problem.List

	manifests []*hook.Draft
	// configMaps is storedConfigMaps with those of this apply; both are nil if it has none.
	configMaps, storedConfigMaps hook.Set

	templateDrafts []*template.Draft
	templateEdits  []template.Edit
	// catalogue includes the templates of this apply.
	catalogue *template.Catalogue

	notifications []*notify.Draft

	clusterFiles []*document.Document
	clusters     []*plannedCluster
	// unreadClusters names those whose documents are too wrong to be previewed.
	unreadClusters []string

	// members are those of the set, if it is pruned, and doomed the clusters among them that go.
	members []sets.Member
	doomed  []*plannedCluster

	// saved is the plan that is applied. replaced has, by label, what the documents other than clusters would replace.
	saved    *savedplan.Contents
	replaced map[string]any
}

// documentKind is how an apply treats the documents of one kind.
type documentKind struct {
	// plan adds to the application's problems, and changes nothing.
	plan func(context.Context) error
	// finish carries the plan out, or else only reports it.
	finish func(ctx context.Context, forReal bool) ([]wire.Applied, error)
}

// kinds are in an order in which each may use those before it.
func (a *application) kinds() []documentKind {
	return []documentKind{
		{a.planConfigMaps, a.finishConfigMaps},
		{a.planTemplates, a.finishTemplates},
		{a.planNotifications, a.finishNotifications},
		{a.planClusters, a.finishClusters},
		{a.planPruning, a.finishSet},
	}
}

// Apply carries out, or previews, all documents of a request. If one has a problem, nothing changes.
func (p *Applier) Apply(ctx context.Context, who Caller, request wire.ApplyRequest) (wire.ApplyReply, error) {
	audit.NoteOverride(ctx, request.Override)
	if err := who.mayAsk(request.DryRun, request.Override); err != nil {
		return wire.ApplyReply{}, err
	}
	a := &application{Applier: p, who: who, request: request, replaced: map[string]any{}}
	if err := a.plan(ctx); err != nil {
		return wire.ApplyReply{}, err
	}
	reply := wire.ApplyReply{Pruning: a.pruningDigest()}
	if !request.DryRun && !request.AllowRemoval {
		pruningNeedsIt := reply.Pruning != "" && !slices.Contains(request.ConfirmedPlans, reply.Pruning)
		reply.Unconfirmed = pruningNeedsIt || slices.ContainsFunc(a.clusters, a.needsConfirmation)
	}
	forReal := !request.DryRun && !reply.Unconfirmed
	if !forReal {
		audit.Note(ctx, onlyPreviewed)
	}
	for _, kind := range a.kinds() {
		items, err := kind.finish(ctx, forReal)
		if err != nil {
			return reply, err
		}
		noteApplied(ctx, items, forReal)
		reply.Items = append(reply.Items, items...)
	}
	if request.SavePlan || !who.seesSecrets() {
		maskItems(reply.Items)
	}
	return reply, a.savePlan(ctx, &reply)
}

// plan returns all problems at once.
func (a *application) plan(ctx context.Context) error {
	if err := a.openPlan(ctx); err != nil {
		return err
	}
	if err := a.readSet(ctx); err != nil {
		return err
	}
	for _, doc := range a.parse() {
		a.classify(doc)
	}
	for _, kind := range a.kinds() {
		if err := kind.plan(ctx); err != nil {
			return err
		}
	}
	if err := a.comparePlan(ctx); err != nil {
		return err
	}
	return a.problems.Err()
}

// noteApplied leaves it to the changes of clusters to note themselves.
func noteApplied(ctx context.Context, items []wire.Applied, forReal bool) {
	for _, item := range items {
		if forReal && item.Changes() && item.Change == nil {
			audit.Note(ctx, item.Kind+" "+item.Name+" "+item.Action, item.Name)
		}
	}
}

func maskItems(items []wire.Applied) {
	for i, item := range items {
		items[i].Diff = secret.MaskDiff(item.Diff)
		maskPreview(item.Preview)
	}
}

func (a *application) parse() []*document.Document {
	var batch document.Batch
	var documents []*document.Document
	for _, file := range a.request.Files {
		parsed, err := batch.Parse(file)
		_ = a.problems.Absorb(err)
		documents = append(documents, parsed...)
	}
	if batch.Exhausted() {
		return nil
	}
	if len(documents) == 0 && len(a.problems) == 0 {
		nothing := problem.Problem{Cause: "there is nothing to apply", Fix: "see examples/ for a cluster file"}
		if len(a.request.Files) > 0 {
			nothing.File = a.request.Files[0].Name
		}
		a.problems = problem.List{nothing}
	}
	return documents
}

func (a *application) classify(doc *document.Document) {
	if hook.IsManifest(doc) {
		a.manifests = append(a.manifests, hook.Read(doc)...)
		return
	}
	switch kind := template.KindOf(doc, template.KindClusterFile); kind {
	case template.KindClusterFile:
		a.clusterFiles = append(a.clusterFiles, doc)
	case template.KindNodeGroup, template.KindCluster:
		a.templateDrafts = append(a.templateDrafts, template.Read(doc, kind, template.Values{}))
	case notify.Kind:
		a.notifications = append(a.notifications, notify.Read(doc))
	default:
		kinds := []string{template.KindClusterFile, template.KindNodeGroup, template.KindCluster, store.KindConfigMap, notify.Kind}
		unknown := problem.List{{Path: "kind", Cause: "there is no kind " + problem.Quote(kind), Fix: problem.Suggest(kind, kinds)}}
		a.problems = append(a.problems, doc.Locate(unknown)...)
	}
}
