package sahara

import (
	"cmp"
	"crypto/rand"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/problem"
	"caravan/internal/service"
	"caravan/internal/wire"
)

// sources turns references to data sources into URLs, for one job.
type sources struct {
	all   []wire.JobItem
	jobID string
	// used maps ids to URLs, so that a random part is the same wherever it stands.
	used map[string]string
	// err is about the first reference that leads nowhere.
	err error
}

var randomPart = regexp.MustCompile(`%RANDSTR\((\d{1,3})\)%`)

func (s *sources) find(reference string) (wire.JobItem, bool) {
	at := slices.IndexFunc(s.all, func(source wire.JobItem) bool { return source.ID == reference || source.Name == reference })
	if at < 0 {
		return wire.JobItem{}, false
	}
	return s.all[at], true
}

func (s *sources) urlOf(reference string) string {
	source, exists := s.find(reference)
	if !exists {
		s.err = cmp.Or[error](s.err, service.NotFoundError{Message: "there is no data source " + problem.Quote(reference)})
		return ""
	}
	if source.Type == "manila" {
		s.err = cmp.Or(s.err, unsupported("manila, where data source "+source.Name+" is", "give a path that the nodes have"))
	}
	if s.used[source.ID] == "" {
		url := strings.ReplaceAll(source.URL, "%JOB_EXEC_ID%", s.jobID)
		s.used[source.ID] = randomPart.ReplaceAllStringFunc(url, randomText)
	}
	return s.used[source.ID]
}

func randomText(placeholder string) string {
	length, _ := strconv.Atoi(randomPart.FindStringSubmatch(placeholder)[1])
	var text strings.Builder
	for text.Len() < length {
		text.WriteString(strings.ToLower(rand.Text()))
	}
	return text.String()[:length]
}

// substitute replaces the values that name a data source, as far as the job's configs ask for that.
func (s *sources) substitute(data *jobData) {
	byName := strings.EqualFold(data.configs[sourceByName], "true")
	byID := strings.EqualFold(data.configs[sourceByID], "true")
	replace := func(value string) string {
		if name, isName := strings.CutPrefix(value, "datasource://"); isName && byName {
			return s.urlOf(name)
		}
		if source, _ := s.find(value); byID && value != "" && source.ID == value {
			return s.urlOf(value)
		}
		return value
	}
	for i, arg := range data.args {
		data.args[i] = replace(arg)
	}
	for _, values := range []map[string]string{data.configs, data.params} {
		for name, value := range values {
			values[name] = replace(value)
		}
	}
}
