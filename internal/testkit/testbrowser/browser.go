// Package testbrowser drives headless Chromium as a person would: by the words on a page.
package testbrowser

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/document"
	"caravan/internal/sys/wait"
	"caravan/internal/testkit"
)

const patience = 2 * time.Minute

// Browser is one tab, with cookies of its own.
type Browser struct {
	t   testing.TB
	tab context.Context

	mu sync.Mutex
	// complaints are what the console has shown, and excuses are parts of those that the test has brought about.
	complaints, excuses []string
}

// Start returns a browser that can reach only 127.0.0.1. The test fails if its console shows anything that is not excused.
func Start(t testing.TB) *Browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Program(t, "chromium")), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("no-sandbox", os.Getuid() == 0), chromedp.Flag("no-proxy-server", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	tab, _ := chromedp.NewContext(allocator)
	b := &Browser{t: t, tab: tab}
	require.NoError(t, chromedp.Do(tab, chromedp.EmulateViewport(desktopWidth, height)))
	messages := chromedp.Console(tab)
	go func() {
		for message, err := range messages {
			if err == nil {
				b.mu.Lock()
				b.complaints = append(b.complaints, message.Text+" at "+message.URL)
				b.mu.Unlock()
			}
		}
	}()
	t.Cleanup(b.close)
	return b
}

func (b *Browser) close() {
	assert.NoError(b.t, chromedp.Cancel(b.tab))
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, complaint := range b.complaints {
		isExcused := slices.ContainsFunc(b.excuses, func(excuse string) bool { return strings.Contains(complaint, excuse) })
		assert.True(b.t, isExcused, "the console shows: %s", complaint)
	}
}

// Excuse allows the console's messages that have some text, as Chromium logs every refused request.
func (b *Browser) Excuse(texts ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.excuses = append(b.excuses, texts...)
}

func attempt[T any](b *Browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func run[T any](b *Browser, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := attempt(b, action)
	require.NoError(b.t, err)
	return result
}

// Evaluate returns the value of some JavaScript.
func Evaluate[T any](b *Browser, expression string) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](expression))
}

// Open goes to an address, which may be relative to the page's base, and returns the status.
func (b *Browser) Open(address string) int {
	b.t.Helper()
	return b.navigate(chromedp.Navigate(Evaluate[string](b, fmt.Sprintf("new URL(%s, document.baseURI).href", document.ValueOf(address)))))
}

func (b *Browser) navigate(step chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, step)
	require.NoError(b.t, err)
	return int(response.Status)
}

// Address is that of the page.
func (b *Browser) Address() string { return Evaluate[string](b, "location.href") }

// Text is what the page shows, or nothing while another one loads.
func (b *Browser) Text() string {
	text, _ := attempt(b, chromedp.Evaluate[string]("document.body.innerText"))
	return text
}

// Await waits until the page shows some texts at once, without loading it again.
func (b *Browser) Await(texts ...string) {
	b.t.Helper()
	var shown string
	isShown := wait.Until(b.tab, patience, func() bool {
		shown = b.Text()
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(shown, text) })
	})
	require.True(b.t, isShown, "the page never showed %q, but:\n%s", texts, shown)
}

// find waits for the first element of some kinds that has exactly some words.
func (b *Browser) find(kinds, words string) chromedp.JSPath {
	b.t.Helper()
	b.Await(words)
	path := fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => e.innerText.trim() === %s)", kinds, document.ValueOf(words))
	isFound := wait.Until(b.tab, patience, func() bool { return Evaluate[bool](b, "Boolean("+path+")") })
	require.True(b.t, isFound, "the page has no %s %q, but:\n%s", kinds, words, b.Text())
	return chromedp.JSPath(path)
}

// Click follows a link or a button, and returns the status of the page that it leads to.
func (b *Browser) Click(words string) int {
	b.t.Helper()
	return b.navigate(chromedp.Click(b.find("a, button", words)))
}

// Unfold opens what is folded under a heading.
func (b *Browser) Unfold(words string) {
	b.t.Helper()
	run(b, chromedp.Click(b.find("summary, summary > *", words)))
}

func named(field string) chromedp.CSS { return chromedp.CSS(fmt.Sprintf("[name=%q]", field)) }

// Fill replaces the value of the field with a name, and leaves the focus there.
func (b *Browser) Fill(field, value string) {
	b.t.Helper()
	run(b, chromedp.SetValue(named(field), value))
	run(b, chromedp.Focus(named(field)))
}

// Value is that of the field with a name.
func (b *Browser) Value(field string) string {
	b.t.Helper()
	return run(b, chromedp.Value(named(field)))
}

// Upload chooses a file.
func (b *Browser) Upload(field, path string) {
	b.t.Helper()
	run(b, chromedp.SetUploadFiles(named(field), []string{path}))
}

// Press types keys that lead to another page, and returns its status.
func (b *Browser) Press(keys string) int {
	b.t.Helper()
	return b.navigate(chromedp.KeyEvent(keys))
}
