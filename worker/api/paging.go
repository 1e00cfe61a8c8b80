package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"caravan/internal/problem"
)

// cursorMark begins no name, so that a name is not taken for a cursor.
const cursorMark = "~"

// Page asks for a part of a list that grows with the fleet. Without it the whole list comes, as it did in the first release.
type Page struct {
	Limit int    `query:"limit" minimum:"0" maximum:"10000" doc:"At most so many; by default all. The header Link leads to the next page"`
	After string `query:"after" maxLength:"1000" doc:"Where the last page ended, as its header Link says"`

	requested url.URL
}

// Resolve implements huma.Resolver.
func (p *Page) Resolve(ctx huma.Context) []error {
	p.requested = ctx.URL()
	return nil
}

func (p Page) page() Page { return p }

type pageReply[T any] struct {
	Link string `header:"Link" doc:"The next page, if there is one"`
	Body []T
}

// pagedRoute registers a list. Pages go by the items' keys, so that what is added or deleted meanwhile shifts no other item.
func pagedRoute[In interface{ page() Page }, T any](
	r routes, op huma.Operation, keyOf func(T) string, list func(context.Context, caller, *In) ([]T, error),
) {
	register(r, op, func(ctx context.Context, who caller, input *In) (*pageReply[T], error) {
		items, err := list(ctx, who, input)
		if err != nil {
			return nil, err
		}
		return cutPage(items, keyOf, (*input).page())
	})
}

func cutPage[T any](items []T, keyOf func(T) string, page Page) (*pageReply[T], error) {
	if page.Limit == 0 && page.After == "" {
		return &pageReply[T]{Body: items}, nil
	}
	encoded, isCursor := strings.CutPrefix(cmp.Or(page.After, cursorMark), cursorMark)
	after, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || !isCursor {
		return nil, problem.List{{Path: "after", Cause: "no page ends there", Fix: "follow the header Link of the page before"}}
	}
	later := map[string]T{}
	for _, item := range items {
		if key := keyOf(item); key > string(after) {
			later[key] = item
		}
	}
	keys := slices.Sorted(maps.Keys(later))
	reply := &pageReply[T]{Body: []T{}}
	if page.Limit > 0 && len(keys) > page.Limit {
		keys = keys[:page.Limit]
		reply.Link = page.linkAfter(keys[page.Limit-1])
	}
	for _, key := range keys {
		reply.Body = append(reply.Body, later[key])
	}
	return reply, nil
}

func (p Page) linkAfter(key string) string {
	query := p.requested.Query()
	query.Set("after", cursorMark+base64.RawURLEncoding.EncodeToString([]byte(key)))
	next := url.URL{Path: p.requested.Path, RawQuery: query.Encode()}
	return fmt.Sprintf(`<%s>; rel="next"`, next.String())
}

// sortKey joins the parts with a character that sorts before any in a name.
func sortKey(parts ...string) string { return strings.Join(parts, "\x00") }
