package formula

import "strings"

func (c *compiler) renderJinja(at location, _, text string) (string, []int, error) {
	if strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#") {
		return "", nil, c.tree[at.env][at.path].Problem(0, "Jinja is not supported", "write plain YAML")
	}
	return text, nil, nil
}
