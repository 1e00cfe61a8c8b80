package plan

import (
	"cmp"
	"maps"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
)

// delta is what must happen on one node for it to hold its target state.
type delta struct {
	isNew bool
	// imageName is set when the image changes. Its digest is empty for the system image.
	imageName, imageDigest string
	// second comes along with the new image. dropsSecond is set if one came only with the old.
	second      *Image
	dropsSecond bool
	// formerImage, in the share of a set whose turn comes after the image has changed, leads back to the old one.
	formerImage *delta
	// boot is the location of the volume that takes the image's place.
	boot string
	// devices are a new node's disks, and dataPath the one that its data lies on.
	devices   []cluster.Disk
	dataPath  string
	preflight *protocol.Command
	disks     []string
	account   *protocol.Account
	write     []plugin.File
	remove    []string
	stop      []string
	start     []protocol.Service
	reload    []reload
	// concerns maps a file that takes a restart or a reload to one of the services that it concerns.
	concerns map[string]string
}

// reload has a service that keeps running read its files again.
type reload struct {
	service string
	command protocol.Command
}

func (d delta) reloaded() (services []string) {
	for _, one := range d.reload {
		services = append(services, one.service)
	}
	return services
}

func (d delta) isEmpty() bool {
	return d.imageName == "" && d.account == nil && len(d.disks)+len(d.write)+len(d.remove)+len(d.stop)+len(d.start) == 0
}

func (d delta) disrupts() bool { return len(d.stop)+len(d.start) > 0 }

// deltas leaves out restarts while a voter is dead: no survivor can be spared then, so they wait for the next change.
func (p *Plan) deltas() map[string]delta {
	if p.Settles {
		return nil
	}
	deltas := p.allDeltas()
	if p.Seed == nil && len(p.DeadVoters()) > 0 {
		maps.DeleteFunc(deltas, func(_ string, d delta) bool { return d.disrupts() })
	}
	return deltas
}

// PostponesRestarts reports whether a plan that has been built leaves restarts to a second change.
func (p *Plan) PostponesRestarts() bool { return len(p.deltas()) < len(p.allDeltas()) }

func (p *Plan) allDeltas() map[string]delta {
	imagesBefore := p.From.NodeImages()
	imagesAfter := p.To.NodeImages()
	deltas := map[string]delta{}
	for node := range p.To.Cluster.Nodes() {
		if len(p.Only) > 0 && !slices.Contains(p.Only, node.Name) {
			continue
		}
		oldImage, existed := imagesBefore[node.Name]
		deltas[node.Name] = p.deltaOf(node, p.driftToMend(node), !existed, imagesAfter[node.Name] != oldImage)
	}
	return deltas
}

func (p *Plan) deltaOf(node cluster.Node, live Report, isNew, imageChanges bool) delta {
	from := p.From.Held(node.Name)
	to := p.To.Held(node.Name)
	d := delta{isNew: isNew, disks: without(to.Disks, from.Disks...)}
	secondBefore, secondAfter := p.From.secondDigest(node.Group.Name), p.To.secondDigest(node.Group.Name)
	if isNew || imageChanges || secondBefore != secondAfter || live.DriftedImage {
		d.useImage(node, p.To.Images[node.Group.Image])
		d.dropsSecond = !isNew && secondBefore != "" && secondAfter == ""
	}
	// A node that starts anew may have lost the links to its volumes along with its data.
	if isNew || p.Seed != nil {
		data, _ := node.DataDisk()
		d.devices = node.Disks
		d.dataPath = data.Path
	}
	newSoftware := d.imageName != "" || p.From.Cluster.PluginVersion != p.To.Cluster.PluginVersion
	if newSoftware {
		d.preflight = to.Preflight
	}
	restart, reload := d.compareFiles(from, to, live)
	askedToRestart := slices.Contains(p.Restart, node.Name) && !slices.Contains(p.Woken, node.Name)
	if newSoftware || askedToRestart || p.Seed != nil {
		restart = serviceNames(from.Services)
	}
	// A service that is not ready may not listen to a reload.
	isDown := func(service string) bool { return slices.Contains(p.Live.Nodes[node.Name].Down, service) }
	d.compareServices(from, to, live, slices.Concat(restart, keep(reload, isDown)))
	d.planReloads(to, without(reload, serviceNames(d.start)...))
	d.compareAccounts(p.From.Layout.Nodes[node.Name], p.To.Layout.Nodes[node.Name], node, live)
	return d
}

func (d *delta) useImage(node cluster.Node, used Image) {
	d.imageName = cmp.Or(used.Name, node.Group.Image)
	d.second = used.Second
	if boot, boots := node.BootDisk(); boots {
		d.boot = boot.Location
	} else {
		d.imageDigest = used.Digest
	}
}

// compareFiles returns the services that must restart, and those that must reload, for the files' sake.
func (d *delta) compareFiles(from, to plugin.NodeState, live Report) (restart, reload []string) {
	d.concerns = map[string]string{}
	note := func(file plugin.File, state plugin.NodeState) {
		for _, service := range state.Concerned(file) {
			_, reloads := to.Reloads[service]
			switch {
			case file.OnChange == plugin.Reload && reloads:
				reload = append(reload, service)
			case file.OnChange == plugin.Reload || file.Restarts():
				restart = append(restart, service)
			default:
				continue
			}
			d.concerns[file.Path] = service
		}
	}
	for _, file := range to.Files {
		earlier, _ := from.File(file.Path)
		if _, drifted := live.DriftedFiles[file.Path]; drifted || earlier.File != file.File {
			d.write = append(d.write, file)
			note(file, to)
		}
	}
	for _, file := range from.Files {
		if _, wanted := to.File(file.Path); !wanted {
			d.remove = append(d.remove, file.Path)
			note(file, from)
		}
	}
	for _, path := range live.SurplusFiles {
		if _, wanted := to.File(path); !wanted {
			d.remove = append(d.remove, path)
			// Nobody knows any more which services it concerned.
			restart = serviceNames(from.Services)
		}
	}
	return restart, reload
}

func (d *delta) planReloads(to plugin.NodeState, services []string) {
	for _, service := range to.Services {
		if slices.Contains(services, service.Name) {
			d.reload = append(d.reload, reload{service: service.Name, command: to.Reloads[service.Name]})
		}
	}
}

func (d *delta) compareServices(from, to plugin.NodeState, live Report, restart []string) {
	d.stop = slices.Clone(live.DriftedServices)
	for _, service := range from.Services {
		next, wanted := to.Service(service.Name)
		mustStop := slices.Contains(restart, service.Name) || !wanted || next.Fingerprint() != service.Fingerprint()
		if mustStop && !slices.Contains(d.stop, service.Name) {
			d.stop = append(d.stop, service.Name)
		}
	}
	for _, service := range to.Services {
		if _, existed := from.Service(service.Name); !existed || slices.Contains(d.stop, service.Name) {
			d.start = append(d.start, service)
		}
	}
}
