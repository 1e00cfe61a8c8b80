package jinja

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

// saltFunctions is the variable salt or, with a prefix, one of its modules.
type saltFunctions struct {
	*renderer
	prefix string
}

// saltSources lists the variables in which each function looks.
var saltSources = map[string][]string{"pillar.get": {"pillar"}, "grains.get": {"grains"}, "config.get": {"opts", "grains", "pillar"}}

func (f saltFunctions) has(name string) bool { return is[function](f.find(name)) }

func (f saltFunctions) find(name string) any {
	if name = f.prefix + name; !strings.Contains(name, ".") {
		return saltFunctions{f.renderer, name + "."}
	}
	if saltSources[name] == nil {
		panic(unsupported("the salt function", name).withFix("a formula runs nothing on the control plane: use pillar.get, grains.get or config.get"))
	}
	return function(func(a arguments) any {
		merges, delimiter := false, a.keyword("delimiter", ":")
		if name == "pillar.get" {
			merges = truth(a.keyword("merge", false))
		}
		given := a.bind("key default", "")
		for _, source := range saltSources[name] {
			if value, ok := traverse(f.Globals[source], given[0], delimiter); ok && merges {
				return merged(given[1], value)
			} else if ok {
				return value
			}
		}
		return given[1]
	})
}

// traverse follows a path such as "a:0:b". In a list, a key is looked for in the dicts among its items.
func traverse(value, path, delimiter any) (any, bool) {
	for _, key := range split(str(path), delimiter, -1) {
		index, isIndex := parseInt(key, 10)
		holders := []any{value}
		if list, ok := value.(*List); ok {
			holders = list.Items
		}
		at := slices.IndexFunc(holders, func(holder any) bool {
			return is[*Dict](holder) && (contains(holder, key) || isIndex && contains(holder, index))
		})
		switch {
		case at >= 0:
			dict := holders[at].(*Dict)
			value = dict.or(key, dict.at(index))
		case isIndex && is[*List](value) && !isUndefined(item(value, index)):
			value = item(value, index)
		default:
			return nil, false
		}
	}
	return value, true
}

// merged lays dicts over each other at every depth. Anything else replaces what is under it.
func merged(under, over any) any {
	if !is[*Dict](under) || !is[*Dict](over) {
		return over
	}
	result, top := under.(*Dict).clone(), over.(*Dict)
	for _, key := range top.keys {
		result.Set(key, merged(result.at(key), top.at(key)))
	}
	return result
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

var saltFilters = map[string]operation[any]{
	"json":          taking("sort_keys indent", func(value any, a []any) any { return jsonStyle{truth(a[0]), false, a[1]}.write(value, 0) }, true, nil),
	"tojson":        taking("indent", func(value any, a []any) any { return jsonStyle{false, true, a[0]}.write(value, 0) }, nil),
	"yaml":          taking("flow_style", func(value any, a []any) any { return writeYAML(value, as[bool](a[0]), 0) }, true),
	"yaml_dquote":   plain(func(value any) string { return escaped(str(value), '"') }),
	"yaml_squote":   plain(func(value any) string { return singleQuoted(str(value)) }),
	"yaml_encode":   plain(encodeYAML),
	"regex_search":  search(false),
	"regex_match":   search(true),
	"regex_replace": taking("rgx val ignorecase multiline", substitute, false, false),
	"regex_escape":  plain(func(value any) string { return regexSpecial.ReplaceAllString(as[string](value), `\$0`) }),
	"base64_encode": plain(func(value any) string { return base64.StdEncoding.EncodeToString([]byte(as[string](value))) }),
	"to_bool":       plain(toBool),
	"is_list":       plain(is[*List]),
	"unique":        plain(func(values any) any { return unique(iterate(values)) }),
	"avg":           plain(func(values any) any { return operate("/", sum(values, []any{nil, int64(0)}), length(values)) }),
	"union":         taking("other", func(values any, a []any) any { return unique(iterate(operate("+", values, a[0]))) }),
	"intersect":     overlap(true),
	"difference":    overlap(false),
	"sequence": plain(func(value any) any {
		if is[*List](value) || is[tuple](value) || is[*Dict](value) {
			return value
		}
		return &List{[]any{value}}
	}),
	"quote": plain(func(value any) any {
		if shellSafe.MatchString(as[string](value)) {
			return value
		}
		return "'" + strings.ReplaceAll(as[string](value), "'", `'"'"'`) + "'"
	}),
	"traverse": taking("key default delimiter", func(value any, a []any) any {
		if found, ok := traverse(value, a[0], a[2]); ok {
			return found
		}
		return a[1]
	}, nil, ":"),
}

func overlap(inside bool) operation[any] {
	return taking("other", func(values any, a []any) any {
		return unique(keep(values, func(value any) bool { return contains(a[0], value) == inside }))
	})
}

func toBool(value any) bool {
	switch value := value.(type) {
	case string:
		return slices.Contains([]string{"yes", "1", "true"}, lower(value))
	case int64:
		return value > 0
	case bool, *List, *Dict:
		return truth(value)
	}
	return false
}
