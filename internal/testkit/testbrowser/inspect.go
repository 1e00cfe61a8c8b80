package testbrowser

import (
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	desktopWidth = 1200
	phoneWidth   = 375
	height       = 700
)

// Inspect checks that the page fits a phone and a desktop, and that each field has a label.
// If CARAVAN_SCREENSHOTS names a directory, it saves a dark picture of the first there, and a light one of the second.
func (b *Browser) Inspect(name string) {
	b.t.Helper()
	const unlabelled = `[...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
		.filter(e => !e.labels.length && !e.ariaLabel).map(e => e.name)`
	assert.Empty(b.t, Evaluate[[]string](b, unlabelled), name)
	b.inspectAt(name+".phone", phoneWidth, "dark")
	b.inspectAt(name+".desktop", desktopWidth, "light")
}

func (b *Browser) inspectAt(name string, width int64, scheme string) {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(width, height))
	assert.LessOrEqual(b.t, Evaluate[int64](b, "document.documentElement.scrollWidth"), width, "%s is too wide", name)
	dir := os.Getenv("CARAVAN_SCREENSHOTS")
	if dir == "" {
		return
	}
	colours := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	_, err := chromedp.Call(b.tab, emulation.SetEmulatedMedia, colours)
	require.NoError(b.t, err)
	require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+".png"), run(b, chromedp.FullScreenshot(100)), 0o644))
}
