package sahara

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

// page is a part of a list, with the ids to go on from.
type page struct {
	items   []object
	markers object
}

func (p page) under(key string) object {
	reply := object{key: orEmpty(p.items)}
	if p.markers != nil {
		reply["markers"] = p.markers
	}
	return reply
}

func (c *call) replyList(key string, all []object) error {
	found, err := c.page(all)
	if err != nil {
		return err
	}
	return c.reply(found.under(key))
}

// page filters, sorts and cuts a list as the query says.
func (c *call) page(all []object) (page, error) {
	query := c.r.URL.Query()
	items, err := c.filter(all, query)
	if err != nil {
		return page{}, err
	}
	key, descending := strings.CutPrefix(cmp.Or(query.Get("sort_by"), "id"), "-")
	if !hasKey(all, key) {
		return page{}, badRequest("INVALID_DATA", "the list cannot be sorted by "+problem.Quote(key))
	}
	slices.SortFunc(items, func(a, b object) int {
		return cmp.Or(cmp.Compare(textOf(a[key]), textOf(b[key])), cmp.Compare(textOf(a["id"]), textOf(b["id"])))
	})
	if descending {
		slices.Reverse(items)
	}
	limit := len(items)
	if query.Has("limit") {
		if limit, err = strconv.Atoi(query.Get("limit")); err != nil || limit < 1 {
			return page{}, badRequest("INVALID_DATA", "limit must be a whole number above 0")
		}
	}
	return cut(items, query.Get("marker"), min(limit, len(items)))
}

func hasKey(all []object, key string) bool {
	return len(all) == 0 || slices.Contains(slices.Collect(maps.Keys(all[0])), key)
}

func textOf(value any) string { return document.ValueOf(value).Text() }

func (c *call) filter(all []object, query url.Values) ([]object, error) {
	items := slices.Clone(all)
	for key := range query {
		if slices.Contains([]string{"limit", "marker", "sort_by"}, key) {
			continue
		}
		wanted := query.Get(key)
		// The client of version 2 sends the older name in one place.
		if key == "hadoop_version" {
			key = c.versionKey()
		}
		if !hasKey(all, key) {
			return nil, badRequest("INVALID_PARAMS_ON_REQUEST", "the list cannot be filtered by "+problem.Quote(key))
		}
		matches := func(text string) bool { return strings.EqualFold(text, wanted) }
		if slices.Contains([]string{"name", "description", "plugin_name"}, key) {
			pattern, err := regexp.Compile(wire.Abridge(wanted, 1000))
			if err != nil {
				return nil, badRequest("INVALID_DATA", key+" is no regular expression")
			}
			matches = pattern.MatchString
		}
		items = slices.DeleteFunc(items, func(item object) bool { return !matches(textOf(item[key])) })
	}
	return items, nil
}

func cut(items []object, marker string, limit int) (page, error) {
	start := 0
	if marker != "" {
		start = 1 + slices.IndexFunc(items, func(item object) bool { return item["id"] == marker })
		if start == 0 {
			return page{}, &apiError{Code: http.StatusNotFound, Name: "NOT_FOUND", Message: "the list has no marker " + problem.Quote(marker)}
		}
	}
	end := min(start+limit, len(items))
	found := page{items: items[start:end]}
	if marker == "" && end == len(items) {
		return found, nil
	}
	found.markers = object{"prev": nil, "next": nil}
	if before := start - limit - 1; before >= 0 {
		found.markers["prev"] = items[before]["id"]
	}
	if end < len(items) {
		found.markers["next"] = items[end-1]["id"]
	}
	return found, nil
}
