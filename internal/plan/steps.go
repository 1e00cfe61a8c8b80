package plan

import (
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
)

func (d delta) fetchSteps() []protocol.Step {
	if d.imageDigest == "" {
		return nil
	}
	return []protocol.Step{{Summary: "fetch the image " + d.imageName, FetchImage: d.imageDigest}}
}

func (d delta) softwareSteps() (steps []protocol.Step) {
	link := func(summary, path, target string) {
		steps = append(steps, protocol.Step{Summary: summary, Link: &protocol.Link{Path: path, Target: target}})
	}
	for _, device := range d.devices {
		if device.Kind == cluster.Volume {
			link("attach the volume "+device.Device, device.Path, device.Location)
		} else {
			steps = append(steps, protocol.Step{Summary: "make the disk " + device.Device, MakeDisk: device.Path})
		}
	}
	if d.dataPath != "" {
		link("put the data on "+d.dataPath, cluster.DataDir, d.dataPath)
	}
	if d.boot != "" {
		link("use the software on the root volume", protocol.ImageDir, d.boot)
	} else if d.imageDigest != "" {
		steps = append(steps, protocol.Step{Summary: "use the image " + d.imageName, UseImage: d.imageDigest})
	} else if d.imageName != "" && !d.isNew {
		steps = append(steps, protocol.Step{Summary: "use the node's own software", RemoveFile: protocol.ImageDir})
	}
	for _, disk := range d.disks {
		steps = append(steps, protocol.Step{Summary: "make the disk " + disk, MakeDisk: disk})
	}
	if d.account != nil {
		steps = append(steps, accountStep(d.account))
	}
	if d.preflight != nil {
		check := &protocol.Action{Command: *d.preflight}
		check.Repeatable = true
		steps = append(steps, protocol.Step{Summary: "check the software", Run: check})
	}
	return steps
}

func (d delta) fileSteps() (steps []protocol.Step) {
	for _, path := range d.remove {
		steps = append(steps, protocol.Step{Summary: "remove " + path, RemoveFile: path})
	}
	for _, file := range d.write {
		steps = append(steps, protocol.Step{Summary: "write " + file.Path, WriteFile: &file.File})
	}
	return steps
}

func stopSteps(services []string) (steps []protocol.Step) {
	for _, name := range slices.Backward(services) {
		steps = append(steps, protocol.Step{Summary: "stop " + name, StopService: name})
	}
	return steps
}

func startSteps(services []protocol.Service) (steps []protocol.Step) {
	for _, service := range services {
		steps = append(steps, protocol.Step{Summary: "start " + service.Name, StartService: &service})
	}
	return steps
}

func awaitSteps(services []protocol.Service, probe *protocol.Probe) (steps []protocol.Step) {
	for _, service := range services {
		await := &protocol.Await{Service: service.Name, Probe: probe}
		steps = append(steps, protocol.Step{Summary: "wait for " + service.Name, Await: await})
	}
	return steps
}

// awaitSteps waits for the services that a node has both before and after the change, or that it starts with.
func (b *builder) awaitSteps(node string) []protocol.Step {
	services := slices.Clone(b.state(node).Services)
	if from, existed := b.From.Layout.Nodes[node]; existed {
		services = slices.DeleteFunc(services, func(service protocol.Service) bool {
			_, had := from.Service(service.Name)
			return !had
		})
	}
	return awaitSteps(services, nil)
}

func (b *builder) launchSteps(node string) []protocol.Step {
	services := b.deltas[node].start
	return append(startSteps(services), awaitSteps(services, nil)...)
}

// translate turns a plugin's step into work.
func (b *builder) translate(step plugin.Step) []Work {
	state := b.state(step.Node)
	env := b.stepEnv(step.Node)
	work := Work{Node: step.Node}
	switch {
	case step.Run != nil:
		action := *step.Run
		action.Command = *inheritCommand(env, &action.Command)
		action.Done = inheritProbe(env, action.Done)
		action.Undo = inheritCommand(env, action.Undo)
		work.Steps = []protocol.Step{{Summary: step.Summary, Run: &action}}
	case step.Fetch != "":
		fetch := &protocol.Fetch{Backup: b.Seed.Backup.ID, SHA256: b.Seed.Backup.SHA256, Path: step.Fetch}
		work.Steps = []protocol.Step{{Summary: step.Summary, FetchBackup: fetch}}
	case step.Start:
		work.Steps = startSteps(state.Services)
		if step.Until != nil {
			work.Steps = append(work.Steps, awaitSteps(state.Services, inheritProbe(env, step.Until))...)
		}
	default:
		work.Steps = awaitSteps(state.Services, nil)
	}
	return []Work{work}
}
