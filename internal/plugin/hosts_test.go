package plugin_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"caravan/internal/plugin"
)

func TestAFaultyCheckOfHostsIsNamed(t *testing.T) {
	for fault, check := range map[string]plugin.HostCheck{
		"a plain name of its own":    {Name: "swap", Script: "true"},
		"needs a script":             {Name: "ports"},
		"is not among the processes": {Name: "ports", Script: "true", Process: "worker"},
		"is not among the configs":   {Name: "ports", Script: "true", Settings: []string{"api.port"}},
		"no placeholder":             {Name: "ports", Script: "echo {{caravan:password:admin}}"},
		"at most 32 KiB":             {Name: "ports", Script: strings.Repeat("#", 32<<10+1)},
	} {
		description := plugin.Description{Name: "p", Versions: []string{"1"}, HostChecks: []plugin.HostCheck{{Name: "swap", Script: "true"}, check}}
		assert.Regexp(t, `^description.host_checks\[1\]: .*`+fault, description.SelfCheck())
	}
}
