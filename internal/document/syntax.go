package document

import "go.yaml.in/yaml/v3"

// Syntax returns the file's documents as the parser sees them, for formats that read scalars by rules of their own.
// Strings from JSON are marked as quoted. The limits of Parse apply.
func Syntax(file File, isJSON bool) ([]*yaml.Node, error) {
	if !isJSON {
		roots, _, err := file.parse(parseYAML)
		return roots, err
	}
	roots, _, err := file.parse(parseJSON)
	for _, root := range roots {
		quoteStrings(root)
	}
	return roots, err
}

func quoteStrings(node *yaml.Node) {
	if node.Tag == "!!str" {
		node.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteStrings(child)
	}
}
