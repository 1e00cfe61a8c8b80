package draft

import (
	"maps"
	"slices"
	"strings"

	"caravan/internal/problem"
	"caravan/internal/wire"
)

// StalePlan is the refusal of a plan that is not the one that was shown. It is a problem.List too.
type StalePlan struct {
	// Differing names the inputs that have changed, if those of the plan that was shown are known.
	Differing []string
}

// Differing compares the inputs of a plan that was shown, if they are known, with those that it has now.
func Differing(shown, now map[string]string) []string {
	if len(shown) == 0 {
		return nil
	}
	names := slices.Concat(slices.Collect(maps.Keys(shown)), slices.Collect(maps.Keys(now)))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return shown[name] == now[name] })
}

// Cause is the refusal without its advice.
func (s StalePlan) Cause() string {
	cause := "the plan is no longer the one that was shown"
	if len(s.Differing) > 0 {
		cause += "; these differ: " + wire.Abridge(strings.Join(s.Differing, ", "), 1000)
	}
	return cause
}

func (s StalePlan) Error() string { return s.Unwrap().Error() }

func (s StalePlan) Unwrap() error { return problem.New(s.Cause(), "preview it again") }
