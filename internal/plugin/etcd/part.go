package etcd

import (
	"context"
	"maps"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/sys/shell"
)

// Part is etcd as one set of another plugin's cluster. Each method does its share of the hook of that name.
// It always has TLS, from a CA of its own, so that only who is given a certificate from that can reach it.
type Part struct {
	// HoldsData is set where etcd has the cluster's data, and so decides how that is backed up and recovered.
	HoldsData bool
}

// Name is the part's process, set, service, config target and CA.
const Name = name

const partVersion = "3.6"

const partCertificate = "etcd-member"

// clientCertificate is declared for the other services of the cluster.
const clientCertificate = "etcd-client"

// Describe adds the part to a description.
func (p Part) Describe(d *plugin.Description) {
	own := Plugin{}.Describe()
	d.Processes = append(d.Processes, name)
	d.ImageTags = []string{name, partVersion}
	d.Data = append(d.Data, own.Data...)
	d.Configs = append(d.Configs, slices.DeleteFunc(own.Configs, func(key plugin.ConfigKey) bool {
		return slices.Contains(ownOnly(), key.Name)
	})...)
	own.Targets[0].Reserved = append(own.Targets[0].Reserved, ownOnly()...)
	d.Targets = append(d.Targets, own.Targets...)
	for _, need := range own.Needs {
		need.Process = name
		need.Fix = strings.Replace(need.Fix, "VERSION", partVersion, 1)
		d.Needs = append(d.Needs, need)
	}
	if !p.HoldsData {
		return
	}
	for _, operation := range own.Operations {
		for i := range operation.Needs {
			operation.Needs[i].Process = name
		}
		if !slices.Contains([]string{plugin.Verify, plugin.Rotate, moveLeader}, operation.Name) {
			d.Operations = append(d.Operations, operation)
		}
	}
}

// ownOnly lists the settings that a part does not take.
func ownOnly() []string { return []string{"tls", authSetting, passwordSetting} }

// narrow returns a call as the plugin itself would get it.
func narrow(call *plugin.Call) *plugin.Call {
	own := *call
	own.Cluster.PluginVersion = partVersion
	own.Facts = call.Facts.Of(plugin.Set{Name: name})
	own.Previous = nil
	own.Settings = map[string]map[string]plugin.Settings{}
	for group, targets := range call.Settings {
		settings := targets[name].Without()
		settings.Set("tls", true)
		own.Settings[group] = map[string]plugin.Settings{name: settings}
	}
	own.Observations = map[string]plugin.Observation{}
	for node, seen := range call.Observations {
		probes := map[string]string{}
		for probe, answer := range seen.Probes {
			if probe, isOwn := strings.CutPrefix(probe, name+"-"); isOwn {
				probes[probe] = answer
			}
		}
		onlyOthersAreDown := len(seen.Down) > 0 && !slices.Contains(seen.Down, name)
		own.Observations[node] = plugin.Observation{Ready: seen.Ready || onlyOthersAreDown, Probes: probes}
	}
	return &own
}

// Validate checks a cluster that runs the part.
func (Part) Validate(ctx context.Context, call *plugin.Call) (problem.List, error) {
	return Plugin{}.ValidateCluster(ctx, narrow(call))
}

// Configure adds the part to a layout, as its first set.
func (p Part) Configure(ctx context.Context, call *plugin.Call, layout *plugin.Layout) error {
	own, err := Plugin{}.ConfigureCluster(ctx, narrow(call))
	for node, member := range own.Nodes {
		state := joined(asPart(member), layout.Nodes[node])
		if p.HoldsData {
			state.Position = member.Position
		}
		layout.Nodes[node] = state
	}
	layout.Sets = slices.Insert(layout.Sets, 0, plugin.Set{Name: name, Services: []string{name}, Quorum: true})
	layout.Certificates[partCertificate] = secret.Certificate{CA: name}
	layout.Certificates[clientCertificate] = secret.Certificate{CA: name, Usage: secret.ClientUsage}
	return err
}

func asPart(member plugin.NodeState) plugin.NodeState {
	named := map[string]string{
		secret.CA:       secret.Named(secret.CA, name),
		secret.NodeCert: secret.Named(secret.NodeCert, partCertificate),
		secret.NodeKey:  secret.Named(secret.NodeKey, partCertificate),
	}
	for i, file := range member.Files {
		member.Files[i] = file.For(name)
		if placeholder, isTLS := named[file.Content]; isTLS {
			member.Files[i].Content = placeholder
		}
	}
	probes := map[string]protocol.Probe{}
	for probe, how := range member.Probes {
		if probe != loginProbe {
			probes[name+"-"+probe] = how
		}
	}
	member.Probes = probes
	// No credentials would let Prometheus in there.
	member.Metrics = slices.DeleteFunc(member.Metrics, func(page plugin.MetricsPage) bool { return page.TLS })
	return member
}

// joined puts a member before whatever else a node runs.
func joined(member, other plugin.NodeState) plugin.NodeState {
	other.Disks = append(member.Disks, other.Disks...)
	other.Files = append(member.Files, other.Files...)
	other.Services = append(member.Services, other.Services...)
	other.Metrics = append(member.Metrics, other.Metrics...)
	maps.Copy(member.Probes, other.Probes)
	other.Probes = member.Probes
	maps.Copy(member.Env.Vars, other.Env.Vars)
	other.Env.Vars = member.Env.Vars
	if other.Preflight != nil {
		member.Preflight.Args = []string{"sh", "-c", shell.Join(member.Preflight.Args) + " && " + shell.Join(other.Preflight.Args)}
	}
	other.Preflight = member.Preflight
	return other
}

// Observe adds the part's leader, members and checks to some facts.
func (Part) Observe(ctx context.Context, call *plugin.Call, facts *plugin.Facts) error {
	own, err := Plugin{}.Observe(ctx, narrow(call))
	facts.Leaders = map[string]string{name: own.Leader}
	for _, member := range own.Members {
		member.Set = name
		// It is not the release of the plugin's own software.
		member.Release = ""
		facts.Members = append(facts.Members, member)
	}
	for _, check := range own.Checks {
		check.Name = name + "-" + check.Name
		facts.Checks = append(facts.Checks, check)
	}
	return err
}

// Join makes Call.Node a member, if it runs the part.
func (Part) Join(ctx context.Context, call *plugin.Call) ([]plugin.Step, error) {
	steps, err := Plugin{}.Join(ctx, narrow(call))
	return inSet(steps), err
}

// Leave takes Call.Node out, if it runs the part.
func (Part) Leave(ctx context.Context, call *plugin.Call) ([]plugin.Step, error) {
	steps, err := Plugin{}.Leave(ctx, narrow(call))
	return inSet(steps), err
}

// Operate gives the steps of the operations that a part which holds the data adds to a description.
func (Part) Operate(ctx context.Context, call *plugin.Call) ([]plugin.Step, error) {
	steps, err := Plugin{}.Operate(ctx, narrow(call))
	return inSet(steps), err
}

// Finalize ends a restore of the part.
func (Part) Finalize(ctx context.Context, call *plugin.Call) ([]plugin.Step, error) {
	steps, err := Plugin{}.Finalize(ctx, narrow(call))
	return inSet(steps), err
}

func inSet(steps []plugin.Step) []plugin.Step {
	for i := range steps {
		steps[i].Set = name
		steps[i].Summary = name + ": " + steps[i].Summary
	}
	return steps
}

// AroundStop adds the part's steps after those that come before a node's stop.
func (Part) AroundStop(ctx context.Context, call *plugin.Call, around map[string]plugin.Around) error {
	if call.Set != "" && call.Set != name {
		return nil
	}
	own, err := Plugin{}.AroundStop(ctx, narrow(call))
	for node, steps := range own {
		before := inSet(steps.Before)
		around[node] = plugin.Around{Before: append(around[node].Before, before...), After: around[node].After}
	}
	return err
}

// Disk is where a member has its data.
const Disk = dataDisk
