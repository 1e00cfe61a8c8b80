package cluster

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"caravan/internal/document"
)

// Texts yields every string in the cluster, with its path as problems have it: addons[0].params.TOKEN.
func (c *Cluster) Texts() iter.Seq2[string, string] {
	return func(yield func(path, text string) bool) {
		var tree any
		_ = json.Unmarshal([]byte(document.ValueOf(c)), &tree)
		yieldTexts("", tree, yield)
	}
}

func yieldTexts(path string, node any, yield func(path, text string) bool) bool {
	switch node := node.(type) {
	case string:
		return yield(path, node)
	case []any:
		for i, item := range node {
			if !yieldTexts(fmt.Sprintf("%s[%d]", path, i), item, yield) {
				return false
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			if !yieldTexts(strings.TrimPrefix(path+"."+key, "."), node[key], yield) {
				return false
			}
		}
	}
	return true
}
