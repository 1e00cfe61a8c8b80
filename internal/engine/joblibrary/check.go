package joblibrary

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"caravan/internal/control/bucket"
	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const (
	maxItemBytes = 64 << 10
	maxBinaries  = 100
)

var itemName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,79}$`)

func check(ctx context.Context, q store.Queries, item wire.JobItem) error {
	var problems problem.List
	if item.ForOneJob {
		CheckFileName(&problems, "name", item.Name)
	} else if !itemName.MatchString(item.Name) {
		problems.Add("name", problem.Quote(item.Name)+" is not a usable name", "use up to 80 letters, digits, dots, hyphens and underscores")
	}
	if len(document.ValueOf(item))+len(document.ValueOf(item.Credentials)) > maxItemBytes {
		problems.Add("", "the "+labelOf(item.Kind)+" is larger than 64 KiB", "shorten it")
	}
	if item.Type == "" && (item.Kind == wire.ItemTemplate || item.Kind == wire.ItemSource) {
		problems.Add("type", "it is missing", "add it")
	}
	if item.URL == "" && (item.Kind == wire.ItemBinary || item.Kind == wire.ItemSource) {
		problems.Add("url", "it is missing", "add it")
	}
	if item.Kind == wire.ItemBinary && item.URL != "" {
		if err := problems.Absorb(checkBinary(ctx, q, item)); err != nil {
			return err
		}
	}
	binaries := slices.Concat(item.Mains, item.Libs)
	if len(binaries) > maxBinaries {
		return problem.New(fmt.Sprintf("the template has %d binaries", len(binaries)), fmt.Sprintf("use at most %d", maxBinaries))
	}
	for i, id := range binaries {
		binary, err := find(ctx, q, item.Project, wire.ItemBinary, id)
		switch {
		case errors.Is(err, store.ErrNotFound), err == nil && binary.ID != id:
			problems.Add("", "there is no job binary with the id "+problem.Quote(id), "")
		case err != nil:
			return err
		case slices.Contains(binaries[:i], id):
			problems.Add("", "job binary "+binary.Name+" is listed twice", "list it as a main or as a library")
		}
	}
	return problems.Err()
}

// checkBinary takes the URLs of Swift and Manila too. They are refused when a job needs them.
func checkBinary(ctx context.Context, q store.Queries, binary wire.JobItem) error {
	scheme, rest, _ := strings.Cut(binary.URL, "://")
	switch scheme + "://" {
	case wire.UploadScheme:
		_, err := find(ctx, q, binary.Project, wire.ItemUpload, rest)
		return err
	case "s3://", "s3a://":
		return bucket.Object{URL: binary.URL, Access: accessOf(binary)}.Check()
	case "swift://", "manila://":
		return nil
	}
	return problem.New(problem.Quote(binary.URL)+" has no known scheme", "begin it with s3:// or "+wire.UploadScheme)
}

// CheckFileName adds what keeps a name from being that of a file in a job's directory, and in a list for its program.
func CheckFileName(problems *problem.List, path, name string) {
	const maxBytes = 200
	isOdd := func(r rune) bool {
		return !unicode.IsPrint(r) || r == utf8.RuneError || strings.ContainsRune(`/\,#:`, r)
	}
	if name == "" || len(name) > maxBytes || strings.ContainsAny(name[:1], ".-") || strings.ContainsFunc(name, isOdd) {
		problems.Add(path, problem.Quote(name)+" is not a usable name for a job's file",
			`rename it: up to 200 bytes, with none of / \ , # : and no dot or hyphen in front`)
	}
}
