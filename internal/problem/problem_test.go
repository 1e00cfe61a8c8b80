package problem_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"caravan/internal/problem"
)

func TestSuggest(t *testing.T) {
	known := []string{"etcd", "spark", "bare"}
	assert.Equal(t, `did you mean "etcd"?`, problem.Suggest("ectd", known))
	assert.Equal(t, `did you mean "spark"?`, problem.Suggest("Spark", known))
	assert.Equal(t, "choose from bare, etcd, spark", problem.Suggest("cassandra", known))
}

func TestMergeDropsConsequences(t *testing.T) {
	list := problem.List{{Path: "groups[0]", Cause: "not a mapping"}}
	list.Merge(problem.List{{Path: "groups[0].name", Cause: "missing"}, {Path: "groups[01]", Cause: "other"}})
	assert.EqualError(t, list.Err(), "2 problems:\n  groups[0]: not a mapping\n  groups[01]: other")
}
