package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"math"
	"slices"
	"strings"
	"text/template"

	"github.com/dustin/go-humanize"
)

// The chart's layout, in pixels. The template has the rest.
const (
	plotWidth     = 470
	plotTop       = 104
	barPitch      = 26
	headingHeight = 40
	footerHeight  = 56
)

//go:embed chart.svg.tmpl
var chartSource string

var (
	chartTemplate = template.Must(template.New("chart").Parse(chartSource))
	barClasses    = map[family]string{
		familyLimit: "limit", familyNative: "native", familyNiFi: "nifi", familyEngine: "nifi", familyLoader: "nifi",
		familyRandom: "native", familyGateway: "gateway",
	}
)

type chartLayout struct {
	Setup             string
	Top, Axis, Height int
	Ticks             []chartTick
	Panels            []chartPanel
}

type chartTick struct {
	X     int
	Label string
}

type chartPanel struct {
	Title string
	Y     int
	Bars  []chartBar
}

type chartBar struct {
	Label, Value, Class string
	Y                   int
	Width, Low, High    int // Low and High are the slowest run and the fastest
}

// panelOf returns "" for a case that is about latency, settings or the Go client, which the tables show better.
func panelOf(r result) string {
	switch {
	case strings.Contains(r.Name, "lone") || strings.HasPrefix(r.Name, "batch-") || r.Name == "limit-wide" || r.Family == familyGo || r.Family == familyScan:
		return ""
	case strings.HasSuffix(r.Name, "-random"):
		return "With random keys"
	case strings.HasPrefix(r.Name, "load-") || r.Family == familyLoader:
		return "Loading a file"
	case strings.HasPrefix(r.Name, "kafka"):
		return "Draining a Kafka topic"
	case r.Family != familyGateway || strings.HasPrefix(r.About, "Gateway"):
		return "The gateway and its peers"
	}
	return "The gateway in AUTO_FLUSH_SYNC, with one thing changed"
}

// tickStep returns a round step that spans the value in at most six.
func tickStep(highest float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(max(1, highest/6))))
	for _, step := range []float64{unit, 2 * unit, 5 * unit} {
		if 6*step >= highest {
			return step
		}
	}
	return 10 * unit
}

func (r report) chart() ([]byte, error) {
	shown := slices.DeleteFunc(slices.Clone(r.Results), func(each result) bool { return panelOf(each) == "" })
	slices.SortStableFunc(shown, func(a, b result) int {
		return cmp.Or(cmp.Compare(panelOf(a), panelOf(b)), cmp.Compare(b.Median.RowsPerSecond, a.Median.RowsPerSecond))
	})
	scale := 1.0
	for _, each := range shown {
		_, highest := each.rateRange()
		scale = max(scale, highest)
	}
	x := func(rate float64) int { return int(math.Round(rate / scale * plotWidth)) }

	layout := chartLayout{Setup: r.Setup, Top: plotTop}
	for tick, step := 0.0, tickStep(scale); tick <= scale; tick += step {
		layout.Ticks = append(layout.Ticks, chartTick{x(tick), humanize.Comma(int64(tick))})
	}
	y := plotTop
	for i, each := range shown {
		if i == 0 || panelOf(each) != panelOf(shown[i-1]) {
			layout.Panels = append(layout.Panels, chartPanel{Title: panelOf(each), Y: y})
			y += headingHeight
		}
		panel, median := &layout.Panels[len(layout.Panels)-1], each.Median.RowsPerSecond
		lowest, highest := each.rateRange()
		panel.Bars = append(panel.Bars, chartBar{
			Label: each.About, Value: figure(median), Class: barClasses[each.Family],
			Y: y, Width: max(2, x(median)), Low: x(lowest), High: x(highest),
		})
		y += barPitch
	}
	layout.Axis, layout.Height = y, y+footerHeight
	var out bytes.Buffer
	err := chartTemplate.Execute(&out, layout)
	return out.Bytes(), err
}
