package host

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"caravan/internal/problem"
)

func TestTooManyHostKeysAreCounted(t *testing.T) {
	check := func(count int) error {
		keys := slices.Repeat([]string{"SHA256:" + strings.Repeat("A", 43)}, count)
		var problems problem.List
		Login{Address: "db1", Port: 22, User: "root", HostKeys: keys}.check(&problems, "host db1")
		return problems.Err()
	}
	assert.NoError(t, check(40))
	assert.EqualError(t, check(41), "host db1: there are 41 host keys; give at most 40")
}

func TestTheLabelsOfAllHostsAreCounted(t *testing.T) {
	labels := map[string]string{}
	hosts := map[string]Host{}
	for i := range 1000 {
		labels[GroupLabel+strconv.Itoa(i/2)] = "yes"
		hosts[strconv.Itoa(i)] = Host{Spec: Spec{Labels: labels}}
	}
	assert.NoError(t, CheckLabelsInAll(hosts))
	hosts["last"] = Host{Spec: Spec{Labels: map[string]string{"rack": "a"}}}
	const want = "the project's hosts would have 500001 labels, counting those of their groups; keep to 500000 in all"
	assert.EqualError(t, CheckLabelsInAll(hosts), want)
}
