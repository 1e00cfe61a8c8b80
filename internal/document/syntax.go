package document

import "go.yaml.in/yaml/v3"

// Syntax returns the file's documents as the parser sees them, for formats that read scalars by rules of their own.
// Strings from JSON are marked as quoted. The limits of Parse apply.
func Syntax(file File, isJSON bool) ([]*yaml.Node, error) {
	text, err := file.Text()
	if err != nil {
		return nil, err
	}
	parse := parseYAML
	if isJSON {
		parse = parseJSON
	}
	roots, err := parse(file, text)
	if err != nil {
		return nil, err
	}
	budget := maxValues
	for _, root := range roots {
		if cause := measure(root, 0, &budget); cause != "" {
			return nil, file.Problem(root.Line, cause, "simplify or split the file")
		}
		if isJSON {
			quoteStrings(root)
		}
	}
	return roots, nil
}

func quoteStrings(node *yaml.Node) {
	if node.Tag == "!!str" {
		node.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteStrings(child)
	}
}
