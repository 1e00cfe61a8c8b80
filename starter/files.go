package starter

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"caravan/internal/document"
	"caravan/internal/problem"
)

// Limits on one apply. In base64, the bytes fill a request.
const (
	maxFiles       = 2000
	maxFileBytes   = 23 << 20
	maxDepth       = 20
	maxDirectories = 10_000
)

// readFiles reads files, the YAML and JSON files in directories, and "-". The server parses them.
func (a *app) readFiles(paths []string, recursive bool) ([]document.File, error) {
	var files []document.File
	var problems problem.List
	size := 0
	for _, path := range paths {
		names, err := documentsAt(path, recursive)
		_ = problems.Absorb(err)
		if len(names) == 0 && err == nil {
			problems = append(problems, problem.Problem{
				File:  path,
				Cause: "the directory holds no .yaml, .yml or .json file",
				Fix:   "name the files themselves, or pass -R for the directories within",
			})
		}
		for _, name := range names {
			file, err := a.readFile(name)
			_ = problems.Absorb(err)
			files = append(files, file)
			size += len(file.Content)
			if len(files) > maxFiles || size > maxFileBytes {
				cause := fmt.Sprintf("there are more than %d files, or %d MiB in all", maxFiles, maxFileBytes>>20)
				return nil, problem.New(cause, "apply them in parts")
			}
		}
	}
	return files, problems.Err()
}

// documentsAt lists the documents in a directory, but for hidden ones. Any other path stands for itself.
// What cannot be read is an error, or a prune would take it for gone.
func documentsAt(path string, recursive bool) ([]string, error) {
	if !isDirectory(path) {
		return []string{path}, nil
	}
	search := documentSearch{recursive: recursive}
	err := search.visit(path, 0)
	return search.found, err
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && err == nil && info.IsDir()
}

type documentSearch struct {
	recursive   bool
	directories int
	found       []string
}

// visit follows links, so its limits are also what ends a circle of them.
func (s *documentSearch) visit(directory string, depth int) error {
	s.directories++
	if depth > maxDepth || s.directories > maxDirectories {
		cause := fmt.Sprintf("there are more than %d levels, or %d directories in all", maxDepth, maxDirectories)
		return problem.List{{File: directory, Cause: cause, Fix: "look for a link that leads in a circle, or apply them in parts"}}
	}
	entries, err := os.ReadDir(directory)
	if err != nil {
		return unreadable(directory, err)
	}
	for _, entry := range entries {
		path := filepath.Join(directory, entry.Name())
		_, err := os.Stat(path)
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case err != nil && s.recursive:
			return unreadable(path, err)
		case !isDirectory(path):
			if document.HasExtension(path) {
				s.found = append(s.found, path)
			}
		case s.recursive:
			if err := s.visit(path, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkFlat refuses a prune that would take the documents in a directory within for gone.
func checkFlat(paths []string) error {
	var read, all []string
	for _, path := range paths {
		atTop, _ := documentsAt(path, false)
		below, _ := documentsAt(path, true)
		read, all = append(read, atTop...), append(all, below...)
	}
	for _, name := range all {
		if !slices.ContainsFunc(read, func(other string) bool { return filepath.Clean(other) == filepath.Clean(name) }) {
			return problem.List{{File: name, Cause: "this file is not read, so --prune would take it for gone", Fix: "pass -R"}}
		}
	}
	return nil
}

// readFile reads one byte more than is allowed, so that the server can say that the file is too large.
func (a *app) readFile(path string) (file document.File, err error) {
	file.Name = "standard input"
	source := a.stdin
	if path != "-" {
		file.Name = path
		if source, err = os.Open(path); err != nil {
			return file, unreadable(path, err)
		}
		defer source.Close()
	}
	if file.Content, err = io.ReadAll(io.LimitReader(source, document.MaxBytes+1)); err != nil {
		return file, unreadable(path, err)
	}
	return file, nil
}

func unreadable(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		path, err = failure.Path, failure.Err
	}
	return problem.List{{File: path, Cause: err.Error(), Fix: "check the path"}}
}
