package testkit

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// ContainerImage is one of a single layer, made of this machine's own programs.
type ContainerImage struct {
	Name string
	// Files maps a path in the image to the file that is copied there, and Links to its target.
	Files, Links map[string]string
	Entrypoint   []string
}

// Save writes the image as `ctr images import` reads it.
func (i ContainerImage) Save(t testing.TB, path string) {
	files := map[string][]byte{}
	for inImage, source := range i.Files {
		content, err := os.ReadFile(source)
		require.NoError(t, err)
		files[inImage] = content
	}
	layer := tarOf(t, files, i.Links)
	config, err := json.Marshal(map[string]any{
		"architecture": runtime.GOARCH, "os": "linux",
		"config": map[string]any{"Env": []string{"PATH=/usr/local/bin:/bin"}, "Entrypoint": i.Entrypoint},
		"rootfs": map[string]any{"type": "layers", "diff_ids": []string{fmt.Sprintf("sha256:%x", sha256.Sum256(layer))}},
	})
	require.NoError(t, err)
	manifest, err := json.Marshal([]map[string]any{{"Config": "config.json", "RepoTags": []string{i.Name}, "Layers": []string{"layer.tar"}}})
	require.NoError(t, err)
	whole := tarOf(t, map[string][]byte{"layer.tar": layer, "config.json": config, "manifest.json": manifest}, nil)
	require.NoError(t, os.WriteFile(path, whole, 0o644))
}

func tarOf(t testing.TB, files map[string][]byte, links map[string]string) []byte {
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		require.NoError(t, writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}))
		_, err := writer.Write(files[name])
		require.NoError(t, err)
	}
	for _, name := range slices.Sorted(maps.Keys(links)) {
		require.NoError(t, writer.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: links[name], Mode: 0o777}))
	}
	require.NoError(t, writer.Close())
	return packed.Bytes()
}
