package eval

import "slices"

// topic is one tag pattern, with what its states read from the events that match.
type topic struct {
	index   int
	matches func(string) bool
	fields  map[string]bool
	whole   bool
}

// topics finds the patterns that match a tag, without trying those that begin differently.
type topics struct {
	byPattern map[string]*topic
	byPrefix  map[string][]*topic
	lengths   []int
}

func (t *topics) add(pattern string) *topic {
	if known := t.byPattern[pattern]; known != nil {
		return known
	}
	added := &topic{index: len(t.byPattern), matches: Matcher(pattern), fields: map[string]bool{}}
	prefix := fixedPrefix(pattern)
	t.byPattern[pattern] = added
	t.byPrefix[prefix] = append(t.byPrefix[prefix], added)
	if at, found := slices.BinarySearch(t.lengths, len(prefix)); !found {
		t.lengths = slices.Insert(t.lengths, at, len(prefix))
	}
	return added
}

func (t *topics) appendMatches(found []*topic, tag string) []*topic {
	for _, length := range t.lengths {
		if length > len(tag) {
			break
		}
		for _, candidate := range t.byPrefix[tag[:length]] {
			if candidate.matches(tag) {
				found = append(found, candidate)
			}
		}
	}
	return found
}
