package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"caravan/internal/control/home"
	"caravan/internal/testkit"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

func reactorAccess() map[string]access {
	return map[string]access{
		"GET /reactor":           {forReader, "", "", 200, 200},
		"PUT /reactor":           {forAdmin, "", "{}", 403, 403},
		"DELETE /reactor":        {forAdmin, "", "", 403, 403},
		"POST /reactor/pause":    {forAdmin, "", "", 403, 403},
		"POST /reactor/resume":   {forAdmin, "", "", 403, 403},
		"GET /reactor/registers": {forReader, "", "", 404, 404},
		"GET /reactor/states":    {forReader, "", "", 404, 404},
		"GET /reactor/actions":   {forReader, "", "", 200, 200},
		"GET /events":            {forReader, "", "", 200, 200},
		"POST /events":           {forMember, "", `{"events": [{"tag": "t"}]}`, 200, 403},
		"GET /keys":              {forReader, "", "", 200, 200},
		"POST /keys":             {forMember, "", `{"match": "*", "state": "rejected"}`, 404, 403},
	}
}

// formulas writes a root that holds one formula, and returns its directory.
func (p *plane) formulas(text string) string {
	dir := filepath.Dir(p.file("main.sls", text))
	require.NoError(p.t, os.WriteFile(filepath.Join(dir, "top.sls"), []byte("base: {'*': [main]}\n"), 0o644))
	return dir
}

func (p *plane) load(text string, flags ...string) result {
	p.t.Helper()
	return p.ok(append([]string{"reactor", "load", p.formulas(text)}, flags...)...)
}

func (p *plane) loadExample(name, pillar string) {
	p.t.Helper()
	loaded := p.ok("reactor", "load", checkout("examples", "reactor", name), "-c", p.file("master", "pillar: "+pillar), "--beacon-interval", "500ms")
	require.NotContains(p.t, loaded.text, "Warning")
}

func (p *plane) apiClient() client.Client {
	return client.Client{URL: p.status().APIURL, Token: strings.TrimSpace(readFile(p.t, p.home.Path(home.TokenFile)))}
}

func (p *plane) reactorStatus() wire.ReactorStatus {
	return decode[wire.ReactorStatus](p, "reactor", "status")
}

// register returns a register as compact JSON.
func (p *plane) register(name string) string {
	compact, _ := json.Marshal(decode[map[string]json.RawMessage](p, "reactor", "registers")[name])
	return string(compact)
}

func (p *plane) awaitRegister(name, part string) {
	p.t.Helper()
	testkit.Await(p.t, "the register "+name+" holds "+part, func() bool { return strings.Contains(p.register(name), part) })
}

func (p *plane) actions() []wire.Action {
	return decode[[]wire.Action](p, "reactor", "actions", "-n", "10000")
}

// awaitAction waits for a finished action of the state with an ID, and returns the first.
func (p *plane) awaitAction(id string) (action wire.Action) {
	p.t.Helper()
	testkit.Await(p.t, "the state "+id+" has acted", func() bool {
		for _, action = range slices.Backward(p.actions()) {
			if strings.HasPrefix(action.State, id+"|") {
				return action.Status != wire.ActionRunning
			}
		}
		return false
	})
	return action
}

func (p *plane) keyStates() map[string]string {
	states := map[string]string{}
	for _, key := range decode[[]wire.Key](p, "key", "list") {
		states[key.Name] = key.State
	}
	return states
}

func (p *plane) tags(pattern string) (tags []string) {
	for _, event := range decode[[]wire.Event](p, "event", "tail", pattern, "-n", "1000") {
		tags = append(tags, event.Tag)
	}
	return tags
}
