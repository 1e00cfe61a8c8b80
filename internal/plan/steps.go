package plan

import (
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
)

func (d delta) fetchSteps() (steps []protocol.Step) {
	if d.imageDigest != "" {
		steps = append(steps, protocol.Step{Summary: "fetch the image " + d.imageName, FetchImage: d.imageDigest})
	}
	if d.second != nil {
		steps = append(steps, protocol.Step{Summary: "fetch the image " + d.second.Name, FetchImage: d.second.Digest})
	}
	return steps
}

func (d delta) secondImageSteps() []protocol.Step {
	switch {
	case d.second != nil:
		return []protocol.Step{{Summary: "use the image " + d.second.Name, UseImage: d.second.Digest, ImageDir: protocol.SecondImageDir}}
	case d.dropsSecond:
		return []protocol.Step{{Summary: "give up the second image", RemoveFile: protocol.SecondImageDir}}
	}
	return nil
}

func (d delta) softwareSteps() (steps []protocol.Step) {
	link := func(summary, path, target string) {
		steps = append(steps, protocol.Step{Summary: summary, Link: &protocol.Link{Path: path, Target: target}})
	}
	for _, device := range d.devices {
		if device.Location != "" {
			link("attach the "+device.Kind+" "+device.Device, device.Path, device.Location)
		} else {
			steps = append(steps, protocol.Step{Summary: "make the disk " + device.Device, MakeDisk: device.Path})
		}
	}
	if d.dataPath != "" {
		link("put the data on "+d.dataPath, cluster.DataDir, d.dataPath)
	}
	steps = slices.Concat(steps, d.imageSteps(), d.secondImageSteps())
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

func (d delta) imageSteps() []protocol.Step {
	switch {
	case d.boot != "":
		link := &protocol.Link{Path: protocol.ImageDir, Target: d.boot}
		return []protocol.Step{{Summary: "use the software on the root volume", Link: link}}
	case d.imageDigest != "":
		return []protocol.Step{{Summary: "use the image " + d.imageName, UseImage: d.imageDigest}}
	case d.imageName != "" && !d.isNew:
		return []protocol.Step{{Summary: "use the node's own software", RemoveFile: protocol.ImageDir}}
	}
	return nil
}

// rewriteSteps are ordered for their undo, which runs backwards: that restores the files, and only then starts the old
// services, on the old image, and has the others reload.
func (d delta) rewriteSteps() (steps []protocol.Step) {
	for _, one := range d.reload {
		onlyUndo := &protocol.Action{Command: protocol.Command{Args: []string{"true"}, Repeatable: true}, Undo: &one.command}
		steps = append(steps, protocol.Step{Summary: "prepare to reload " + one.service, Run: onlyUndo})
	}
	if d.formerImage != nil {
		steps = append(steps, d.formerImage.imageSteps()...)
	}
	return slices.Concat(steps, stopSteps(d.stop), d.softwareSteps(), d.fileSteps())
}

func (d delta) launchSteps() []protocol.Step {
	return slices.Concat(startSteps(d.start), awaitSteps(d.start, nil), d.reloadSteps())
}

func (d delta) reloadSteps() (steps []protocol.Step) {
	for _, one := range d.reload {
		steps = append(steps,
			protocol.Step{Summary: "reload " + one.service, Run: &protocol.Action{Command: one.command}},
			protocol.Step{Summary: "wait for " + one.service, Await: &protocol.Await{Service: one.service}},
		)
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

func (b *builder) awaitSteps(node string) []protocol.Step { return awaitSteps(b.lasting(node), nil) }

// lasting lists the services that a node has both before and after the change, or that it starts with.
func (b *builder) lasting(node string) []protocol.Service {
	services := slices.Clone(b.state(node).Services)
	if from, existed := b.From.Layout.Nodes[node]; existed {
		services = slices.DeleteFunc(services, func(service protocol.Service) bool {
			_, had := from.Service(service.Name)
			return !had
		})
	}
	return services
}
