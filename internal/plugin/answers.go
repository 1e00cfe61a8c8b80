package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/secret"
	"caravan/internal/sys/pattern"
)

const (
	maxFileBytes = 1 << 20
	maxFileMode  = 0o777
	maxRoleBytes = 64
)

var plainName = pattern.New(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

func checkLayout(c *cluster.Cluster, layout Layout) error {
	names := c.NodeNames()
	slices.Sort(names)
	if err := checkSets(layout); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(layout.Nodes)) {
		if _, known := slices.BinarySearch(names, name); !known {
			return fmt.Errorf("nodes.%s: the cluster has no such node", name)
		}
		if err := cmp.Or(checkNodeState(layout.Nodes[name]), checkConcerns(layout, layout.Nodes[name])); err != nil {
			return fmt.Errorf("nodes.%s.%w", name, err)
		}
	}
	for name, certificate := range layout.Certificates {
		if err := certificate.Check(name); err != nil {
			return fmt.Errorf("certificates.%s: %w", name, err)
		}
	}
	for name := range layout.Credentials {
		if !plainName.MatchString(name) {
			return fmt.Errorf("credentials: %q is not a plain file name", name)
		}
	}
	return secret.CheckPlaceholders(string(document.ValueOf(layout)))
}

func checkNodeState(state NodeState) error {
	if err := checkFiles(state); err != nil {
		return err
	}
	if err := checkPrivileges(state); err != nil {
		return err
	}
	if state.Archive != "" && !slices.Contains(state.Disks, state.Archive) {
		return errors.New("archive: it must be one of the disks")
	}
	if state.AfterStop != nil && len(state.AfterStop.Args) == 0 {
		return errors.New("after_stop.args: it is empty")
	}
	if err := checkPlainScript(state.Teardown); err != nil {
		return fmt.Errorf("teardown: %w", err)
	}
	probes := slices.Collect(maps.Values(state.Probes))
	for i, service := range state.Services {
		sameName := func(other protocol.Service) bool { return other.Name == service.Name }
		taken := service.Name == "agent" || slices.ContainsFunc(state.Services[:i], sameName)
		if taken || !plainName.MatchString(service.Name) || len(service.Args) == 0 {
			return fmt.Errorf("services[%d]: a service needs args and a plain name of its own", i)
		}
		if service.Ready != nil {
			probes = append(probes, *service.Ready)
		}
	}
	if state.Position != nil {
		probes = append(probes, *state.Position)
	}
	for _, probe := range probes {
		if err := checkProbe(probe); err != nil {
			return fmt.Errorf("probes: %w", err)
		}
	}
	return checkMetrics(state)
}

func checkProbe(probe protocol.Probe) error {
	kinds := countTrue(probe.HTTP != "", probe.TCP != "", len(probe.Exec) > 0)
	_, expectErr := regexp.Compile(probe.Expect)
	_, keepErr := regexp.Compile(probe.Keep)
	if err := errors.Join(expectErr, keepErr); err != nil || kinds != 1 {
		return errors.Join(errors.New("a probe needs one of http, tcp and exec, and a valid expect and keep"), err)
	}
	return nil
}

func checkFiles(state NodeState) error {
	paths := slices.Clone(state.Disks)
	for _, file := range state.Files {
		knownOnChange := slices.Contains([]string{"", Restart, Reload, Nothing, Once}, file.OnChange)
		if !knownOnChange || file.Mode > maxFileMode || len(file.Content) > maxFileBytes {
			return fmt.Errorf("files: %s needs an on_change of restart, reload, nothing or once, "+
				"a mode of at most 0777 and at most 1 MiB of content", file.Path)
		}
		paths = append(paths, file.Path)
	}
	for i, name := range paths {
		if !isManageable(name) || slices.Contains(paths[:i], name) {
			return fmt.Errorf("files: %q comes twice, or is not a clean path inside the node's root and outside %s/",
				name, protocol.ImageDir)
		}
	}
	return nil
}

// isManageable reports whether a plugin may put a file or a disk at a path.
func isManageable(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	clean := filepath.IsLocal(name) && path.Clean(name) == name
	return clean && top != "." && top != protocol.ImageDir && top != protocol.SecondImageDir
}

func checkFacts(c *cluster.Cluster, facts Facts) error {
	if _, known := c.Node(facts.Leader); facts.Leader != "" && !known {
		return fmt.Errorf("leader: %q is not a node", facts.Leader)
	}
	nodes := c.NodeNames()
	slices.Sort(nodes)
	for _, node := range slices.Concat(slices.Collect(maps.Values(facts.Leaders)), slices.Collect(maps.Keys(facts.Roles))) {
		if _, known := slices.BinarySearch(nodes, node); !known && node != "" {
			return fmt.Errorf("leaders, roles: %q is not a node", node)
		}
	}
	for node, role := range facts.Roles {
		if len(role) > maxRoleBytes || strings.ContainsFunc(role, unicode.IsControl) {
			return fmt.Errorf("roles.%s: a role is one line of at most %d bytes", node, maxRoleBytes)
		}
	}
	for i, member := range facts.Members {
		_, known := slices.BinarySearch(nodes, member.Node)
		if !known && (member.Node != "" || member.Name == "") {
			return fmt.Errorf("members[%d]: it needs a node of the cluster, or else a name", i)
		}
	}
	for i, check := range facts.Checks {
		if !slices.Contains([]string{Green, Yellow, Red}, check.Status) {
			return fmt.Errorf("checks[%d].status: %q is not green, yellow or red", i, check.Status)
		}
	}
	return nil
}

func countTrue(conditions ...bool) int {
	count := 0
	for _, holds := range conditions {
		if holds {
			count++
		}
	}
	return count
}
