package hook

import (
	"fmt"
	"maps"
	"slices"
)

// Review checks drafts against a set that includes them.
// A script that would be skipped is a warning, or in strict mode a problem.
func (s Set) Review(drafts []*Draft, strict bool) {
	seen := map[string]*Draft{}
	for _, d := range drafts {
		if d.Ignored != "" {
			continue
		}
		if first := seen[d.Name]; first != nil {
			d.report("metadata.name", "ConfigMap "+d.Name+" is also in "+first.document.File, "keep one of them")
		} else {
			seen[d.Name] = d
		}
	}
	for _, name := range slices.Sorted(maps.Keys(seen)) {
		d := seen[name]
		if d.Config != nil && len(d.Problems) == 0 {
			s.reviewConfig(d, strict || d.Config.Strict)
		}
		if d.Script != nil && needsFilling(string(d.Script.Text)) {
			d.Warnings = append(d.Warnings, secretInText+"; "+secretAsParameter)
		}
	}
}

func (s Set) reviewConfig(d *Draft, strict bool) {
	stage := StageOf(d.Name)
	if strict {
		d.reportWithin(configKey, d.unknown)
	}
	if _, outranked := s[globalName(stage)]; outranked && d.Name != globalName(stage) {
		d.Warnings = append(d.Warnings, "it has no effect while "+globalName(stage)+" exists")
	}
	for i, entry := range d.Config.Scripts {
		why := s.WhySkipped(stage, entry)
		switch {
		case why == "":
		case strict:
			d.report("data."+configKey, fmt.Sprintf("scripts[%d]: %s would be skipped: %s", i, entry.ScriptName, why),
				"mend that, since strict mode allows no skip")
		default:
			d.Warnings = append(d.Warnings, entry.ScriptName+" will be skipped: "+why)
		}
	}
}
