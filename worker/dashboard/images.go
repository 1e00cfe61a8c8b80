package dashboard

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/document"
	"caravan/internal/image"
	"caravan/internal/image/query"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

// propertiesShown bounds the leaves of an image's metadata on its page.
const propertiesShown = 1000

func (v *visit) images() (page, error) {
	where := field{Name: "where", Label: "Query", Kind: "text", Value: v.query("where"), Placeholder: "tags=etcd"}
	values := data{"Images": []image.Image{}, "Older": ""}
	shown := page{template: "images", section: "images", title: "Images", data: values}
	search := image.Search{Limit: rowsOnPage}
	var err error
	if strings.TrimSpace(where.Value) != "" {
		search.Conditions, err = query.Parse(where.Value)
	}
	where.Problems, _ = problem.From(err)
	values["Where"] = where
	if len(where.Problems) > 0 {
		return shown, nil
	}
	found, err := v.Images.Search(v.ctx, v.who, search, v.query("after"))
	values["Images"] = found
	if len(found) == rowsOnPage {
		values["Older"] = v.with("after", found[len(found)-1].ID)
	}
	return shown, err
}

// property is a part of an image's metadata: a value, or more parts.
type property struct {
	Name, Value string
	// Query finds the images that have the same value.
	Query string
	Parts []property
}

func (v *visit) image() (page, error) {
	found, err := v.Images.Show(v.ctx, v.who, v.r.PathValue("id"))
	room := propertiesShown
	properties := partsOf("", document.ValueOf(found.Properties).Tree(), &room)
	values := data{"Image": found, "Properties": properties, "IsCut": room < 0}
	return page{template: "image", section: "images", title: found.Label(), data: values}, err
}

var plainWord = regexp.MustCompile(`^[\w./+-]+$`)

func partsOf(path string, value any, room *int) (parts []property) {
	add := func(name, within string, part any) {
		*room--
		if *room < 0 {
			return
		}
		shown := property{Name: name, Parts: partsOf(within, part, room)}
		if len(shown.Parts) == 0 {
			shown.Value = wire.Abridge(textOf(part), tailLineBytes)
		}
		if plainWord.MatchString(shown.Value) {
			shown.Query = within + "=" + shown.Value
		}
		parts = append(parts, shown)
	}
	switch value := value.(type) {
	case tree:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			add(name, strings.TrimPrefix(path+"."+name, "."), value[name])
		}
	case []any:
		for i, item := range value {
			add(strconv.Itoa(i), path+"[]", item)
		}
	}
	return parts
}
