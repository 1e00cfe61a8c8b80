package starter

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"caravan/internal/wire"
)

// progress prints a line per step. On a terminal, a spinner with the running time follows the last.
type progress struct {
	app   *app
	began time.Time
	live  bool
	stop  chan struct{}

	mu      sync.Mutex
	current wire.Progress
}

const (
	clearLine      = "\r\x1b[K"
	redrawInterval = 100 * time.Millisecond
	// spinnerColumns is the room that the spinner's line needs. One that wraps could not be cleared.
	spinnerColumns = 30
)

func (a *app) newProgress(began time.Time) *progress {
	live := isTerminal(a.stderr) && os.Getenv("TERM") != "dumb"
	p := &progress{app: a, began: began, live: live, stop: make(chan struct{})}
	if p.live {
		go p.spin()
	}
	return p
}

func (p *progress) add(line wire.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current = line
	if p.live {
		fmt.Fprint(p.app.stderr, clearLine)
	}
	p.app.note("%s", progressLine(p.began, line))
}

func progressLine(began time.Time, line wire.Progress) string {
	return fmt.Sprintf("%6.1fs  %-12s  %s", line.Time.Sub(began).Seconds(), line.Phase, line.Message)
}

func (p *progress) spin() {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	for frame := 0; ; frame++ {
		select {
		case <-p.stop:
			return
		case <-time.After(redrawInterval):
			p.draw(frames[frame%len(frames)])
		}
	}
}

func (p *progress) draw(spinner rune) {
	p.mu.Lock()
	defer p.mu.Unlock()
	width, _, _ := term.GetSize(int(p.app.stderr.Fd()))
	if width <= spinnerColumns {
		return
	}
	phase := wire.Printable(string(p.current.Phase))
	fmt.Fprintf(p.app.stderr, "%s%6.1fs  %c %s", clearLine, time.Since(p.began).Seconds(), spinner, phase)
}

func (p *progress) close() {
	if p.live {
		p.stop <- struct{}{}
		fmt.Fprint(p.app.stderr, clearLine)
	}
}
