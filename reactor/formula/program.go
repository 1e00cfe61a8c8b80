// Package formula compiles a tree of Thorium formulas into a flat program. It runs nothing that a formula names.
package formula

import (
	"time"

	"caravan/internal/document"
	"caravan/internal/problem"
)

// Program is what a tree of formulas says, with Jinja, includes, names and requisites resolved.
type Program struct {
	// States are in the order of a pass: each comes after the targets of its requisites.
	States []State `json:"states"`
	// Interval is the shortest time between two passes.
	Interval time.Duration `json:"interval"`
	Warnings problem.List  `json:"warnings,omitempty"`
}

// State is one call of a Thorium function.
type State struct {
	// Key is "<id>|<module.function>", followed by "|<name>" for a state that names made. It is unique in a program.
	Key string `json:"key"`
	// Function is "<module>.<function>".
	Function string `json:"function"`
	Name     string `json:"name"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	// Arguments leave out what the compiler itself reads: name, names, order, failhard and the requisites.
	Arguments  map[string]Argument `json:"arguments,omitempty"`
	Requisites []Requisite         `json:"requisites,omitempty"`
	FailHard   bool                `json:"failhard,omitempty"`
}

// Argument is a value and where it was written, which extend and use can make another file.
type Argument struct {
	Value document.Value `json:"value"`
	File  string         `json:"file"`
	Line  int            `json:"line"`
}

// Requisite holds all of a state's targets of one kind.
type Requisite struct {
	Kind RequisiteKind `json:"kind"`
	// Targets are indexes of earlier states.
	Targets []int `json:"targets"`
}

// RequisiteKind is a requisite after its synonyms and _in forms are folded: watch is Require, onfail_any is OnFail.
type RequisiteKind string

// The kinds of requisite.
const (
	Require      RequisiteKind = "require"
	RequireAny   RequisiteKind = "require_any"
	OnFail       RequisiteKind = "onfail"
	OnFailAll    RequisiteKind = "onfail_all"
	OnChanges    RequisiteKind = "onchanges"
	OnChangesAny RequisiteKind = "onchanges_any"
)
