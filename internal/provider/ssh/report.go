package ssh

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/provider"
	"caravan/internal/wire"
)

// findings builds a report.
type findings wire.HostReport

func (f *findings) add(name, status, format string, args ...any) {
	f.Checks = append(f.Checks, plugin.Check{Name: name, Status: status, Detail: fmt.Sprintf(format, args...)})
	f.Status = plugin.Worst(f.Checks)
}

func (p *Provider) report(s survey, wants provider.Wants) wire.HostReport {
	f := &findings{Name: s.Name}
	if s.err != nil {
		f.add("ssh", plugin.Red, "%v", s.err)
		return wire.HostReport(*f)
	}
	f.add("ssh", plugin.Green, "%s, host key %s", s.SSH, s.SSH.HostKeys[0])
	if s.Jump != nil {
		f.add("jump host", plugin.Green, "%s, host key %s", s.Jump, s.Jump.HostKeys[0])
	}
	f.machine(s)
	f.limits(s, wants.Limits)
	f.contents(s)
	f.network(s, p.Server)
	f.ports(s, wants.Ports)
	f.software(s, wants)
	f.pluginChecks(s)
	return wire.HostReport(*f)
}

func (f *findings) machine(s survey) {
	systemd := "no systemd"
	if s.Systemd {
		systemd = "systemd"
	}
	f.add("machine", plugin.Green, "%s, %s, %d MiB of memory, %d MiB of free disk, %s",
		s.Architecture, wire.Plural(s.VCPUs, "core"), s.RAMMiB, s.facts.FreeMiB, systemd)
}

func (f *findings) limits(s survey, wanted bool) {
	switch {
	case s.facts.WhyNoLimits == "":
		f.add("limits", plugin.Green, "a flavor can be enforced")
	case wanted:
		f.add("limits", plugin.Yellow, "the flavor is not enforced: %s", s.facts.WhyNoLimits)
	default:
		f.add("limits", plugin.Green, "a flavor cannot be enforced: %s", s.facts.WhyNoLimits)
	}
}

func (f *findings) software(s survey, wants provider.Wants) {
	for _, need := range plugin.Distinct(wants.Programs) {
		switch {
		case !slices.Contains(s.facts.Missing, need.Program):
			f.add("software", plugin.Green, "%s is installed", need.Program)
		case need.IsUsualInImage() && wants.MayUseImage:
			f.add("software", plugin.Yellow, "%s is not installed, so an image must bring it", need.Program)
		default:
			f.add("software", plugin.Red, "%s is not installed; %s", need.Program, cmp.Or(need.Fix, "install it"))
		}
	}
}

func (f *findings) pluginChecks(s survey) {
	colours := map[int]string{0: plugin.Green, 1: plugin.Yellow}
	for _, result := range s.facts.Checks {
		oneLine := strings.Join(strings.Fields(result.Output), " ")
		f.add(result.Name, cmp.Or(colours[result.ExitCode], plugin.Red), "%s", oneLine)
	}
}

func (f *findings) contents(s survey) {
	found := s.facts.Node
	switch {
	case s.facts.Obstacle != "":
		f.add("node", plugin.Red, "%s is in the way, and Caravan did not make it; move it away", s.facts.Obstacle)
	case found != "" && found != s.Node:
		f.add("node", plugin.Red, "it has the node %s, which is not on record for it; "+
			"if no cluster uses that, run `caravan host clean %s`", found, s.Name)
	case s.Fenced:
		f.add("node", plugin.Yellow, "%s is yet to be removed", s.Node)
	case found != s.Node:
		f.add("node", plugin.Yellow, "%s is not on it; replace that node", s.Node)
	case s.facts.Outdated:
		f.add("node", plugin.Yellow, "the agent of %s is another build than the worker's; "+
			"run `caravan host upgrade %s`", found, s.Name)
	case found != "":
		f.add("node", plugin.Green, "%s", found)
	default:
		f.add("node", plugin.Green, "none")
	}
}

func (f *findings) network(s survey, server string) {
	if s.facts.GatewayError != "" {
		f.add("host to worker", plugin.Red, "it cannot reach the workers at %s: %s; "+
			"set the worker's agents.listen (CARAVAN_AGENTS_LISTEN) and agents.advertise, and open that port",
			server, s.facts.GatewayError)
	} else {
		f.add("host to worker", plugin.Green, "reaches %s", server)
	}
	switch {
	case s.facts.ListenError != "":
		f.add("worker to host", plugin.Red, "an agent cannot listen: %s; "+
			"free the port, or add the host with another --node-address", s.facts.ListenError)
	case s.facts.Node != "" && errors.Is(s.inbound, syscall.ECONNREFUSED):
		f.add("worker to host", plugin.Yellow, "its agent is not running")
	case s.inbound != nil:
		f.add("worker to host", plugin.Red, "the worker cannot reach the agent's port: %v; "+
			"open port %d to the workers", s.inbound, protocol.Port)
	default:
		f.add("worker to host", plugin.Green, "reaches port %d of %s", protocol.Port, s.NodeAddress)
	}
}

// ports only warns: a plugin does not say which of its ports each node opens, nor on which address.
func (f *findings) ports(s survey, wanted []int) {
	taken := slices.DeleteFunc(slices.Clone(wanted), func(port int) bool {
		return !slices.Contains(s.facts.Listening, port)
	})
	if len(taken) > 0 && s.facts.Node == "" {
		f.add("ports", plugin.Yellow, "the plugin's ports %v are in use", taken)
	} else {
		f.add("ports", plugin.Green, "in use: %v", s.facts.Listening)
	}
}
