package external

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

const defaultTimeout = 10 * time.Second

// Directory is a plugin.Source. Each file in it is a plugin, named like the file without its extension.
type Directory struct {
	Path string
	// Timeout bounds one hook; 0 means defaultTimeout.
	Timeout time.Duration

	// described maps a file's path to its *described.
	described sync.Map
}

type described struct {
	plugin *adapter
	file   os.FileInfo
}

func (d *Directory) files() map[string]string {
	files := map[string]string{}
	entries, _ := os.ReadDir(d.Path)
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry.Name(), ".")
		isCompanion := strings.HasSuffix(entry.Name(), "~") || strings.HasSuffix(entry.Name(), ".templates")
		if name == "" || entry.IsDir() || isCompanion {
			continue
		}
		// One that is not executable is listed only for want of one that is, so that the error can say so.
		if _, err := exec.LookPath(files[name]); err != nil {
			files[name] = filepath.Join(d.Path, entry.Name())
		}
	}
	return files
}

// Names implements plugin.Source.
func (d *Directory) Names() []string { return slices.Collect(maps.Keys(d.files())) }

// Templates implements plugin.Source. A plugin's sets are in the directory NAME.templates beside it.
func (d *Directory) Templates(name string) fs.FS {
	dir := filepath.Join(d.Path, name+".templates")
	if _, err := os.Stat(dir); err != nil {
		return nil
	}
	return os.DirFS(dir)
}

// Load implements plugin.Source. A plugin describes itself again whenever its file has changed.
func (d *Directory) Load(ctx context.Context, name string) (plugin.Plugin, error) {
	path := d.files()[name]
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	cached, _ := d.described.Load(path)
	if earlier, ok := cached.(*described); ok && unchanged(earlier.file, file) {
		return earlier.plugin, nil
	}
	loaded := &adapter{
		program: program{path: path, timeout: cmp.Or(d.Timeout, defaultTimeout)},
		hooks:   []string{plugin.HookDescribe},
	}
	response, err := loaded.call(ctx, plugin.HookDescribe, &plugin.Call{})
	if err != nil {
		return nil, err
	}
	if err := checkIntroduction(name, response); err != nil {
		return nil, err
	}
	// A program that may be run but not read is known by its description alone.
	content, _ := os.ReadFile(path)
	loaded.digest = protocol.Digest(content)
	loaded.description = *response.Description
	loaded.hooks = response.Hooks
	d.described.Store(path, &described{plugin: loaded, file: file})
	return loaded, nil
}

func unchanged(before, now os.FileInfo) bool {
	return before.ModTime().Equal(now.ModTime()) && before.Size() == now.Size()
}

func checkIntroduction(name string, response Response) error {
	known := []string{
		plugin.HookConvert, plugin.HookValidate, plugin.HookInfra, plugin.HookConfigure, plugin.HookStart,
		plugin.HookObserve, plugin.HookJoin, plugin.HookLeave, plugin.HookFinalize, plugin.HookOperate,
		plugin.HookBegin, plugin.HookAroundStop,
	}
	for _, hook := range response.Hooks {
		if !slices.Contains(known, hook) {
			return fmt.Errorf("hooks: there is no hook %s; %s", problem.Quote(hook), problem.Suggest(hook, known))
		}
	}
	if response.Description == nil {
		return errors.New("it did not set the field description")
	}
	if response.Description.Name != name {
		return fmt.Errorf("description.name: it is %s, and must be the file's name, %q",
			problem.Quote(response.Description.Name), name)
	}
	return response.Description.SelfCheck()
}
