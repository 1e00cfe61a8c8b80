package eval_test

import (
	"fmt"
	"strings"
	"testing"

	"caravan/reactor/eval"
)

func thousandStates() string {
	var sls strings.Builder
	for i := range 250 {
		fmt.Fprintf(&sls, `
r%[1]d: {reg.list: [add: v, match: 'app/%[1]d/*', prune: 20]}
c%[1]d: {calc.mean: [name: r%[1]d, num: 5, minimum: 0.8]}
h%[1]d: {check.contains: [name: r%[1]d, value: 0.9]}
a%[1]d: {local.cmd: [tgt: '*', func: test.ping, require: [c%[1]d, h%[1]d]]}`, i)
	}
	return sls.String()
}

func batch(size int, build func(int) eval.Event) (events []eval.Event) {
	for i := range size {
		events = append(events, build(i))
	}
	return events
}

// measure times a pass with its Apply, after enough of them to fill the registers.
func measure(b *testing.B, r *reactor, events []eval.Event) {
	r.Now, r.Events = at(0), events
	pass := func() {
		r.Now = r.Now.Add(1000)
		r.memory.Apply(r.rules.Pass(&r.memory, r.Input).Changes)
	}
	for range 20 {
		pass()
	}
	for b.Loop() {
		pass()
	}
}

func BenchmarkPassOverAThousandStates(b *testing.B) {
	measure(b, start(b, thousandStates()), batch(100, func(i int) eval.Event { return event(fmt.Sprintf("app/%d/load", i), `"v":0.9`) }))
}

func BenchmarkPassOfTenThousandEvents(b *testing.B) {
	r := start(b, mean+"l: {reg.list: [add: v, match: m, prune: 100, stamp: true]}")
	measure(b, r, batch(10_000, func(i int) eval.Event { return values(i)[0] }))
}

func BenchmarkPassWithAThousandNodes(b *testing.B) {
	r := start(b, healing+"k: {key.timeout: [delete: 60]}")
	beacons := batch(1000, func(i int) eval.Event {
		r.Accepted = append(r.Accepted, fmt.Sprint("node-", i))
		return beacon(r.Accepted[i])
	})
	r.pass(0, beacons...)
	measure(b, r, beacons[:100])
}

func BenchmarkTrimWithAThousandStates(b *testing.B) {
	rules, e := load(b, thousandStates()), event("app/123/load", `"v":0.9,"host":"node-1","other":{"a":[1,2,3]}`)
	for b.Loop() {
		rules.Trim(e)
	}
}
