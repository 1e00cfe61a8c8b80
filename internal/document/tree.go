package document

import (
	"encoding/json"
	"strings"
)

// Tree returns the value as maps, slices, strings, booleans, nil and json.Number.
func (v Value) Tree() (tree any) {
	decoder := json.NewDecoder(strings.NewReader(string(v)))
	decoder.UseNumber()
	_ = decoder.Decode(&tree)
	return tree
}
