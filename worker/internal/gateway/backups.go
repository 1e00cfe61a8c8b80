package gateway

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"

	"caravan/internal/store"
)

func (g gateway) backup(w http.ResponseWriter, r *http.Request, node store.Node) error {
	data, err := g.engine.Backups.OpenFor(r.Context(), node, r.PathValue("id"))
	if err != nil {
		return err
	}
	defer data.Close()
	return sendRest(w, r, data)
}

func (g gateway) archive(_ http.ResponseWriter, r *http.Request, node store.Node) error {
	err := g.engine.Backups.Archive(r.Context(), node, r.PathValue("name"), r.Body)
	// An agent that is still sending would see a broken connection instead of the cause.
	_, _ = io.Copy(io.Discard, r.Body)
	return err
}

func (g gateway) archiveListing(w http.ResponseWriter, r *http.Request, node store.Node) error {
	files, err := g.engine.Backups.ArchiveFor(r.Context(), node, r.PathValue("id"))
	if err != nil {
		return err
	}
	listing, err := json.Marshal(files)
	if err != nil {
		return err
	}
	return sendRest(w, r, bytes.NewReader(listing))
}

func (g gateway) archivedFile(w http.ResponseWriter, r *http.Request, node store.Node) error {
	data, err := g.engine.Backups.OpenArchivedFor(r.Context(), node, r.PathValue("id"), r.PathValue("key"))
	if err != nil {
		return err
	}
	defer data.Close()
	return sendRest(w, r, data)
}

// sendRest sends data from the offset that the agent asks for.
func sendRest(w http.ResponseWriter, r *http.Request, data io.Reader) error {
	const bufferBytes = 256 << 10
	rest := bufio.NewReaderSize(data, bufferBytes)
	offset, _ := strconv.Atoi(r.URL.Query().Get("offset"))
	if _, err := rest.Discard(offset); err != nil {
		return err
	}
	if _, err := rest.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	sendOrBreakOff(w, rest)
	return nil
}

// sendOrBreakOff never lets data that ends early look whole. The agent then asks for the rest, and is told what the trouble is.
func sendOrBreakOff(w http.ResponseWriter, data io.Reader) {
	if _, err := io.Copy(w, data); err != nil {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}
