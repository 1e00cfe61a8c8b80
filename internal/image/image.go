// Package image describes archives of software, and keeps their files by digest.
package image

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"caravan/internal/problem"
)

// System is the built-in image: whatever is already installed on the node.
const System = "system"

const maxTags = 128

// Image is an archive and what is known of it.
type Image struct {
	ID       string   `json:"id"`
	Project  string   `json:"project"`
	Name     string   `json:"name"`
	Tags     []string `json:"tags"`
	IsPublic bool     `json:"is_public"`
	// Digest is the SHA-256 of the archive.
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
	// Programs are the executables at the archive's top and in its bin/.
	Programs  []string  `json:"programs"`
	CreatedAt time.Time `json:"created_at"`
}

var label = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]{0,127}$`)

// Validate checks what a user chooses: the name and the tags.
func (i Image) Validate() problem.List {
	const fix = "use up to 128 letters, digits and . _ + -"
	var problems problem.List
	if i.Name == System {
		problems.Add("name", "system is the built-in image", "choose another name")
	} else if !label.MatchString(i.Name) {
		problems.Add("name", problem.Quote(i.Name)+" is not a usable name", fix)
	}
	if len(i.Tags) > maxTags {
		problems.Add("tags", fmt.Sprintf("there are %d", len(i.Tags)), fmt.Sprintf("use at most %d", maxTags))
	}
	for _, tag := range i.Tags {
		if !label.MatchString(tag) {
			problems.Add("tags", problem.Quote(tag)+" is not a usable tag", fix)
		}
	}
	return problems
}

// Tagged returns the name of the newest image that has all the tags, or else System.
func Tagged(images []Image, tags ...string) string {
	var newest *Image
	for i, candidate := range images {
		lacks := slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(candidate.Tags, tag) })
		if !lacks && (newest == nil || candidate.CreatedAt.After(newest.CreatedAt)) {
			newest = &images[i]
		}
	}
	if newest == nil {
		return System
	}
	return newest.Name
}

// Find looks an image up by name or id.
func Find(images []Image, reference string) (Image, error) {
	names := []string{System}
	for _, candidate := range images {
		if candidate.Name == reference || candidate.ID == reference {
			return candidate, nil
		}
		names = append(names, candidate.Name)
	}
	return Image{}, problem.New("there is no image "+problem.Quote(reference), problem.Suggest(reference, names))
}
