package plan

import (
	"context"
	"slices"

	"caravan/internal/wire"
)

// What a stage can do to machines.
const (
	On  = "on"
	Off = "off"
)

// SwitchOff ends a stop by switching off the machines whose services it has stopped.
func (p *Plan) SwitchOff() {
	p.addSwitch(wire.PhaseShutDown, Off, keep(p.From.Cluster.NodeNames(), p.Live.Reachable))
}

// BuildSwitchOn does nothing but that. What the machines hold is known only once they answer.
func (p *Plan) BuildSwitchOn(nodes []string) {
	p.To = p.From
	p.Settles = true
	p.addSwitch(wire.PhaseStart, On, nodes)
}

func (p *Plan) addSwitch(phase wire.Phase, position string, nodes []string) {
	if len(nodes) == 0 {
		return
	}
	stage := Stage{Phase: phase, Summary: "switch " + position + " " + Describe(nodes), Switches: position}
	for _, node := range nodes {
		stage.Work = append(stage.Work, Work{Node: node})
	}
	p.Stages = append(p.Stages, stage)
}

// layOutForOldFlavors keeps the software of a node that is yet to be replaced sized for the machine that it has.
func (b *builder) layOutForOldFlavors(ctx context.Context) error {
	for g, group := range b.To.Cluster.NodeGroups {
		for _, flavor := range b.oldFlavorsIn(group.Name) {
			earlier := b.To.Cluster.Clone()
			earlier.NodeGroups[g].Flavor = flavor
			layout, err := b.software.Configure(ctx, b.To.Call(earlier))
			if err != nil {
				return err
			}
			for _, node := range group.Instances {
				if state, isManaged := layout.Nodes[node.Name]; isManaged && node.Made != nil && node.Made.Flavor == flavor {
					b.To.Layout.Nodes[node.Name] = state
				}
			}
		}
	}
	return nil
}

func (b *builder) oldFlavorsIn(groupName string) (flavors []string) {
	group := b.To.Cluster.Group(groupName)
	for _, node := range group.Instances {
		if node.Made != nil && node.Made.Flavor != group.Flavor && !slices.Contains(flavors, node.Made.Flavor) {
			flavors = append(flavors, node.Made.Flavor)
		}
	}
	return flavors
}
