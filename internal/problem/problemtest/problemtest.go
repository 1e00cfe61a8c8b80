// Package problemtest holds what fuzz tests ask of every parser.
package problemtest

import (
	"syscall"
	"testing"
	"time"

	"caravan/internal/problem"
)

// budget is processor time, so that a busy machine fails nothing.
const budget = 3 * time.Second

// Quick fails the test if the rest of it takes long.
func Quick(t testing.TB) {
	start := processorTime()
	t.Cleanup(func() {
		if spent := processorTime() - start; spent > budget {
			t.Errorf("the input took %s of processor time", spent)
		}
	})
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Refused reports whether there is an error. It fails the test unless that lists problems, each with a cause.
func Refused(t testing.TB, err error) bool {
	t.Helper()
	problems, ok := problem.From(err)
	if err != nil && (!ok || len(problems) == 0) {
		t.Fatalf("the error lists no problems: %T: %v", err, err)
	}
	for _, p := range problems {
		if p.Cause == "" || p.Line < 0 {
			t.Fatalf("the problem has no cause, or an impossible line: %#v", p)
		}
	}
	return err != nil
}
