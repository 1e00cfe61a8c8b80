package dashboard

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"caravan/internal/document"
	"caravan/internal/wire"
)

// The size of a plot, in the units of its SVG, and how many values it has.
const (
	plotWidth  = 240
	plotHeight = 48
	plotValues = 120
)

// register is one of the reactor's.
type register struct {
	Name, Text string
	Plots      []plot
}

// plot is a line through the last of some numbers.
type plot struct {
	Label, Points     string
	Least, Most, Last float64
}

// registersOf reads Salt's shape, in which each register has its value under "val".
func registersOf(all json.RawMessage) (registers []register) {
	var byName map[string]struct{ Val document.Value }
	_ = json.Unmarshal(all, &byName)
	names := slices.Sorted(maps.Keys(byName))
	for _, name := range names[:min(len(names), rowsOnPage)] {
		value := byName[name].Val
		shown := register{Name: name, Text: wire.Abridge(value.Text(), 2000)}
		series := seriesIn(value)
		labels := slices.Sorted(maps.Keys(series))
		for _, label := range labels[:min(len(labels), 4)] {
			if len(series[label]) > 1 {
				shown.Plots = append(shown.Plots, plotOf(label, series[label]))
			}
		}
		registers = append(registers, shown)
	}
	return registers
}

// seriesIn finds the numbers in a list: its items themselves, or those under each key of its items.
func seriesIn(value document.Value) map[string][]float64 {
	var items []any
	_ = json.Unmarshal([]byte(value), &items)
	series := map[string][]float64{}
	for _, item := range items[max(0, len(items)-plotValues):] {
		fields, isMapping := item.(tree)
		if !isMapping {
			fields = tree{"": item}
		}
		for key, field := range fields {
			if number, isNumber := field.(float64); isNumber {
				series[key] = append(series[key], number)
			}
		}
	}
	return series
}

func plotOf(label string, numbers []float64) plot {
	const margin = 3
	p := plot{Label: label, Least: slices.Min(numbers), Most: slices.Max(numbers), Last: numbers[len(numbers)-1]}
	var points []string
	for i, number := range numbers {
		height := 0.5
		if p.Most > p.Least {
			// Halves, since the difference of two large numbers can overflow.
			height = (number/2 - p.Least/2) / (p.Most/2 - p.Least/2)
		}
		x := float64(i) * plotWidth / float64(len(numbers)-1)
		points = append(points, fmt.Sprintf("%.1f,%.1f", x, margin+(1-height)*(plotHeight-2*margin)))
	}
	p.Points = strings.Join(points, " ")
	return p
}
