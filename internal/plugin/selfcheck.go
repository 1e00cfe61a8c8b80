package plugin

import (
	"errors"
	"fmt"
	"slices"
)

// SelfCheck finds faults in the description itself.
func (d Description) SelfCheck() error {
	var faults []error
	fault := func(format string, args ...any) { faults = append(faults, fmt.Errorf("description."+format, args...)) }
	if !plainName.MatchString(d.Name) || len(d.Versions) == 0 {
		fault("name, versions: a plugin needs a plain name and at least one version")
	}
	for i, key := range d.Configs {
		repeated := slices.ContainsFunc(d.Configs[:i], func(other ConfigKey) bool {
			return other.Target == key.Target && other.Name == key.Name
		})
		if repeated || !plainName.MatchString(key.Target) || !settingName.MatchString(key.Name) {
			fault("configs[%d]: a setting needs a plain target and a name of its own", i)
		}
		knownType := slices.Contains([]string{String, Int, Bool}, key.Type)
		knownScope := key.Scope == ClusterScope || key.Scope == NodeScope
		if !knownType || !knownScope {
			fault("configs[%d]: the type must be string, int or bool, and the scope cluster or node", i)
		}
		if !slices.Contains([]string{"", Restart, Reload, Nothing}, key.OnChange) {
			fault("configs[%d].on_change: it must be restart, reload, nothing or absent", i)
		}
		if cause, _ := key.checkValue(key.Default); cause != "" && !key.Default.IsNull() {
			fault("configs[%d].default: %s", i, cause)
		}
	}
	for i, upgrade := range d.Upgrades {
		knownVersions := slices.Contains(d.Versions, upgrade.From) && slices.Contains(d.Versions, upgrade.To)
		knownNoReturn := slices.Contains([]string{"", FirstNode, LastNode}, upgrade.NoReturn)
		if !knownVersions || !knownNoReturn {
			fault("upgrades[%d]: from and to must be among the versions, "+
				"and no_return first_node, last_node or absent", i)
		}
	}
	for i, data := range d.Data {
		if err := d.checkData(data); err != nil {
			fault("data[%d]: %v", i, err)
		}
	}
	for i := range d.Operations {
		if err := d.checkOperation(i); err != nil {
			fault("operations[%d]: %v", i, err)
		}
	}
	for i := range d.HostChecks {
		if err := d.checkHostCheck(i); err != nil {
			fault("host_checks[%d]: %v", i, err)
		}
	}
	for i := range d.Addons {
		if err := d.checkAddonKind(i); err != nil {
			fault("addons[%d]: %v", i, err)
		}
	}
	for i := range d.Jobs {
		if err := d.checkJobKind(i); err != nil {
			fault("jobs[%d]: %v", i, err)
		}
	}
	for i, link := range d.Links {
		repeated := slices.ContainsFunc(d.Links[:i], func(other Link) bool { return other.Name == link.Name })
		if repeated || !plainName.MatchString(link.Name) {
			fault("links[%d]: a link needs a plain name of its own", i)
		}
	}
	if err := d.checkAccount(); err != nil {
		fault("account: %v", err)
	}
	if d.Releases != nil && (d.Releases.Program == "" || slices.Contains(d.Releases.Marks, "")) {
		fault("releases: it needs a program, and no mark may be empty")
	}
	return errors.Join(faults...)
}
