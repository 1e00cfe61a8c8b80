package dashboard

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"caravan/internal/document"
	"caravan/internal/wire"
	"caravan/reactor/eval"
)

func (v *visit) reactor() (page, error) {
	status, err := v.Reactor.Status(v.ctx, v.who)
	if err != nil {
		return page{}, err
	}
	actions, err := v.Reactor.Actions(v.ctx, v.who, 20)
	values := data{"Status": status, "Actions": actions, "MayPause": v.has(wire.RoleAdmin)}
	shown := page{template: "reactor", section: "reactor", title: "Reactor", every: sometimes, data: values}
	if err != nil || status.State == wire.ReactorNone {
		return shown, err
	}
	states, statesErr := v.Reactor.Explain(v.ctx, v.who)
	registers, registersErr := v.Reactor.Registers(v.ctx, v.who, "")
	var rows []stateRow
	for _, state := range states {
		row := stateRow{Explanation: state}
		if state.Result != nil {
			row.Verdict = strconv.FormatBool(*state.Result)
		}
		rows = append(rows, row)
	}
	values["States"], values["Pager"] = paged(v, rows)
	values["Registers"] = registersOf(registers)
	return shown, errors.Join(statesErr, registersErr)
}

// stateRow has no verdict for a state that the last pass did not reach.
type stateRow struct {
	eval.Explanation
	Verdict string
}

func pauseReactor(paused bool) func(*visit) (page, error) {
	return func(v *visit) (page, error) {
		_, err := v.Reactor.SetPaused(v.ctx, v.who, paused)
		return v.goTo("reactor"), err
	}
}

func (v *visit) events() (page, error) {
	pattern := wire.Abridge(v.query("tag"), 512)
	news, err := v.Reactor.LastEvents(v.ctx, v.who, cmp.Or(pattern, "*"), 2*rowsOnPage)
	type row struct {
		Tag, Data string
		Time      time.Time
	}
	var rows []row
	for _, event := range slices.Backward(news.Events) {
		var fields map[string]document.Value
		_ = json.Unmarshal(event.Data, &fields)
		at, _ := time.Parse(wire.StampLayout, fields["_stamp"].Text())
		delete(fields, "_stamp")
		rows = append(rows, row{Tag: event.Tag, Data: wire.Abridge(string(document.ValueOf(fields)), tailLineBytes), Time: at})
	}
	return page{template: "events", section: "reactor", title: "Events", every: regularly, data: data{"Events": rows, "Tag": pattern}}, err
}
