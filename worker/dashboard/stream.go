package dashboard

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"time"

	"caravan/internal/document"
	"caravan/internal/sys/wait"
)

const (
	eventStream = "text/event-stream"
	maxStreams  = 500
	// signOfLife is the longest that a stream is silent. The page's script takes several times that for a worker that is gone.
	signOfLife = 3 * time.Second
	writeLimit = 30 * time.Second
)

// stream renders a page again and again, and sends it whenever it differs. Nothing of it lasts, so any worker can take over.
func (s *site) stream(w http.ResponseWriter, v *visit, route route) {
	defer s.streams.Add(-1)
	if s.streams.Add(1) > maxStreams {
		http.Error(w, "too many pages are open", http.StatusServiceUnavailable)
		return
	}
	v.tail.isStreaming = true
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("X-Accel-Buffering", "no")
	var sent []byte
	var sentAt time.Time
	for {
		began := time.Now()
		shown := s.visit(v, route)
		if v.ctx.Err() != nil {
			return
		}
		if shown.redirect != "" {
			_ = send(w, "leave", shown.redirect)
			return
		}
		content, err := shown.content()
		switch {
		case err != nil:
		case shown.status >= http.StatusInternalServerError:
			// What the page has is better than an error, as long as it says that it is old.
			err = send(w, "trouble", "")
			sent = nil
		case !bytes.Equal(content, sent):
			err = send(w, "content", string(content))
			sent, sentAt = content, time.Now()
		case time.Since(sentAt) >= signOfLife:
			err = send(w, "alive", "")
			sentAt = time.Now()
		}
		// A page that is slow to render is rendered less often.
		if err != nil || !wait.Sleep(v.ctx, max(cmp.Or(shown.every, sometimes), 2*time.Since(began))) {
			return
		}
	}
}

// send writes the text as JSON, which keeps it on one line.
func send(w http.ResponseWriter, event, text string) error {
	controller := http.NewResponseController(w)
	_ = controller.SetWriteDeadline(time.Now().Add(writeLimit))
	if _, err := fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event, document.ValueOf(text)); err != nil {
		return err
	}
	return controller.Flush()
}
