package plantext

import (
	"strconv"
	"strings"
)

// leastRange is the shortest run of names that is written by its ends.
const leastRange = 4

// Names lists nodes in their order, and writes a run such as db-m-001 to db-m-100 by its ends. It leaves none out.
func Names(nodes []string) string {
	var parts []string
	for start := 0; start < len(nodes); {
		end := start + 1
		for end < len(nodes) && follows(nodes[end-1], nodes[end]) {
			end++
		}
		if end-start >= leastRange {
			parts = append(parts, nodes[start]+" to "+nodes[end-1])
		} else {
			parts = append(parts, nodes[start:end]...)
		}
		start = end
	}
	return strings.Join(parts, ", ")
}

func follows(earlier, later string) bool {
	earlierGroup, earlierNumber := split(earlier)
	laterGroup, laterNumber := split(later)
	return earlierGroup == laterGroup && laterNumber == earlierNumber+1
}

func split(node string) (group string, number int) {
	cut := strings.LastIndexByte(node, '-') + 1
	number, _ = strconv.Atoi(node[cut:])
	return node[:cut], number
}
