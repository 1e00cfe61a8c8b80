package eval_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"caravan/internal/document"
	"caravan/reactor/eval"
	"caravan/reactor/formula"
)

func TestMain(m *testing.M) {
	formula.ServeIfRenderer()
	m.Run()
}

const stamp = "2023-11-14T22:13:20.000001"

func at(seconds float64) time.Time {
	return time.Unix(1_700_000_000, 0).UTC().Add(time.Duration(seconds * float64(time.Second)))
}

func justAfter(seconds float64) time.Time { return at(seconds).Add(time.Millisecond) }

func tryLoad(t testing.TB, sls string) (*eval.Rules, error) {
	tree := formula.Tree{"base": {
		"top.sls":  {Name: "top.sls", Content: []byte("base: {'*': [main]}")},
		"main.sls": {Name: "main.sls", Content: []byte(sls)},
	}}
	_, rules, err := eval.Load(t.Context(), tree, formula.Config{})
	return rules, err
}

func load(t testing.TB, sls string) *eval.Rules {
	rules, err := tryLoad(t, sls)
	require.NoError(t, err)
	return rules
}

// reactor drives passes as the workflow does. Its Input holds what stays the same between them.
type reactor struct {
	eval.Input
	t      testing.TB
	rules  *eval.Rules
	memory eval.Memory
}

func start(t testing.TB, sls string, accepted ...string) *reactor {
	return &reactor{t: t, rules: load(t, sls), Input: eval.Input{Accepted: accepted, Room: 1 << 20, ListeningSince: at(0)}}
}

func (r *reactor) run(seconds float64, woken bool, events []eval.Event) eval.Outcome {
	input := r.Input
	input.Now, input.Woken = at(seconds), woken
	for _, whole := range events {
		if trimmed, ok := r.rules.Trim(whole); ok {
			input.Events = append(input.Events, trimmed)
		}
	}
	outcome := r.rules.Pass(&r.memory, input)
	r.memory.Apply(outcome.Changes)
	return outcome
}

func (r *reactor) pass(seconds float64, events ...eval.Event) eval.Outcome {
	return r.run(seconds, true, events)
}

func (r *reactor) deadline(seconds float64) eval.Outcome { return r.run(seconds, false, nil) }

func (r *reactor) explain(id string) eval.Explanation {
	for _, e := range r.rules.Explain(&r.memory) {
		if strings.HasPrefix(e.State, id+"|") {
			return e
		}
	}
	require.FailNow(r.t, "no state "+id)
	return eval.Explanation{}
}

// trueStates lists the ids of the states that are true.
func (r *reactor) trueStates() string {
	var ids []string
	for _, e := range r.rules.Explain(&r.memory) {
		if id, _, _ := strings.Cut(e.State, "|"); e.Result != nil && *e.Result {
			ids = append(ids, id)
		}
	}
	return strings.Join(ids, " ")
}

func (r *reactor) registers() string { return string(r.memory.Registers()) }

// event takes the fields of its data, without the braces.
func event(tag, fields string) eval.Event {
	return eval.Event{Tag: tag, Data: json.RawMessage(`{` + strings.TrimPrefix(fields+`,"_stamp":"`+stamp+`"}`, ","))}
}

// values makes an event with the tag m for each value of the field v.
func values(all ...any) (events []eval.Event) {
	for _, value := range all {
		events = append(events, event("m", fmt.Sprintf(`"v":%v`, value)))
	}
	return events
}

func beacon(node string) eval.Event {
	return event("salt/beacon/"+node+"/status/"+stamp, `"id":"`+node+`","data":{"load":1}`)
}

// sent describes each action in a line.
func sent(outcome eval.Outcome) (lines []string) {
	for _, a := range outcome.Actions {
		line := a.Function + " " + a.Func + a.Node + a.Name + " " + string(a.Tgt)
		if a.Arg != nil {
			line += " " + string(document.ValueOf(a.Arg))
		}
		if a.Kwarg != nil {
			line += " " + string(document.ValueOf(a.Kwarg))
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

func marshal(t require.TestingT, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}
