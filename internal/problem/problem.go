// Package problem describes bad input: where it is, what is wrong and how to fix it.
package problem

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Problem is one fault in a user's input.
type Problem struct {
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitempty"`
	Path  string `json:"path,omitempty"`
	Cause string `json:"cause"`
	Fix   string `json:"fix,omitempty"`
	// Kind is for code that treats some problems apart. Most have none.
	Kind Kind `json:"-"`
}

// Kind tells problems apart without a look at their words.
type Kind string

// UnknownField is the kind of a problem with a field that the format lacks.
const UnknownField Kind = "unknown field"

func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place = fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	parts := slices.DeleteFunc([]string{place, p.Path, p.Cause}, func(s string) bool { return s == "" })
	text := strings.Join(parts, ": ")
	if p.Fix != "" {
		text += "; " + p.Fix
	}
	return text
}

// List is every problem found in one input. As an error it means that nothing was changed.
type List []Problem

// maxShown keeps the message about a wholly wrong file readable.
const maxShown = 100

// New returns an error that holds one problem.
func New(cause, fix string) error { return List{{Cause: cause, Fix: fix}} }

// Kinds of problem, for Tagged.
var (
	ErrNameTaken = errors.New("the name is taken")
	ErrInUse     = errors.New("it is in use")
	ErrProtected = errors.New("it is protected")
)

// Tagged is New for a problem that callers can also tell by a sentinel error.
func Tagged(sentinel error, cause, fix string) error {
	return tagged{List: List{{Cause: cause, Fix: fix}}, sentinel: sentinel}
}

type tagged struct {
	List
	sentinel error
}

func (t tagged) Unwrap() []error { return []error{t.List, t.sentinel} }

// From returns the problems in err, if it is about bad input.
func From(err error) (List, bool) { return errors.AsType[List](err) }

// Add records a problem at a field path such as node_groups[0].count.
func (l *List) Add(path, cause, fix string) {
	*l = append(*l, Problem{Path: path, Cause: cause, Fix: fix})
}

// AddAt records the problems in err, if any, at a field path.
func (l *List) AddAt(path string, err error) {
	problems, _ := From(err)
	for _, p := range problems {
		l.Add(path, p.Cause, p.Fix)
	}
}

// Absorb adds the problems in err and returns any other kind of error.
func (l *List) Absorb(err error) error {
	if more, ok := From(err); ok {
		*l = append(*l, more...)
		return nil
	}
	return err
}

// Merge adds the problems that are not mere consequences of one already listed at or above the same path.
func (l *List) Merge(more List) {
	var known Paths
	for _, p := range *l {
		if p.Path != "" {
			known.Add(p.Path)
		}
	}
	for _, p := range more {
		if !known.Covers(p.Path) {
			*l = append(*l, p)
		}
	}
}

// Err returns the sorted list, or nil if it is empty.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	return l.Sorted()
}

// Sorted returns the list in reading order, cut to a readable length.
func (l List) Sorted() List {
	slices.SortStableFunc(l, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	if len(l) > maxShown {
		return append(l[:maxShown:maxShown], Problem{Cause: fmt.Sprintf("and %d more", len(l)-maxShown)})
	}
	return l
}

func (l List) Error() string {
	if len(l) == 1 {
		return l[0].String()
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d problems:", len(l))
	for _, p := range l {
		text.WriteString("\n  " + p.String())
	}
	return text.String()
}
