package sahara

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"caravan/internal/problem"
	"caravan/internal/wire"
)

// The types of job that Caravan's own plugins run.
const (
	sparkType = "Spark"
	shellType = "Shell"
)

func takesAny(wire.JobItem) error { return nil }

func sourceRows() []row {
	own := []string{"type", "url", "credentials"}
	k := itemKind{kind: wire.ItemSource, v1Keys: [2]string{"data_source", "data_sources"}, fields: own, editable: own, check: checkSource}
	return []row{
		{"list-data-sources", "GET /data-sources", "=", reader, k.list},
		{"create-data-source", "POST /data-sources", "=", member, k.create},
		{"get-data-source", "GET /data-sources/{id}", "=", reader, k.show},
		{"update-data-source", "PUT /data-sources/{id}", "PATCH /data-sources/{id}", member, k.update},
		{"delete-data-source", "DELETE /data-sources/{id}", "=", member, k.remove},
	}
}

func checkSource(source wire.JobItem) error {
	var problems problem.List
	oneOf(&problems, "type", source.Type, "hdfs", "s3", "swift", "maprfs", "manila")
	return problems.Err()
}

func oneOf(problems *problem.List, path, value string, choices ...string) {
	if !slices.Contains(choices, value) {
		problems.Add(path, problem.Quote(value)+" is not known", problem.Suggest(value, choices))
	}
}

func binaryRows() []row {
	own := []string{"url", "extra"}
	k := itemKind{kind: wire.ItemBinary, v1Keys: [2]string{"job_binary", "binaries"}, fields: own, editable: own, check: takesAny}
	return []row{
		{"list-binaries", "GET /job-binaries", "=", reader, k.list},
		{"create-binary", "POST /job-binaries", "=", member, k.create},
		{"get-binary", "GET /job-binaries/{id}", "=", reader, k.show},
		{"download-binary", "GET /job-binaries/{id}/data", "=", member, k.download},
		{"update-binary", "PUT /job-binaries/{id}", "PATCH /job-binaries/{id}", member, k.update},
		{"delete-binary", "DELETE /job-binaries/{id}", "=", member, k.remove},
	}
}

func uploadRows() []row {
	k := itemKind{kind: wire.ItemUpload, v1Keys: [2]string{"job_binary_internal", "binaries"}, check: takesAny}
	upload := func(c *call) error {
		item, err := c.Service.JobLibrary.Upload(c.ctx, c.who, c.id(), false, c.r.Body)
		return k.reply(c, item, err)
	}
	return []row{
		{"list-uploads", "GET /job-binary-internals", "", reader, k.list},
		{"create-upload", "PUT /job-binary-internals/{id}", "", member, upload},
		{"get-upload", "GET /job-binary-internals/{id}", "", reader, k.show},
		{"download-binary", "GET /job-binary-internals/{id}/data", "", member, k.download},
		{"update-upload", "PATCH /job-binary-internals/{id}", "", member, k.update},
		// Sahara has this in version 1.1 alone, yet the client of version 2 calls it before it deletes a binary.
		{"delete-upload", "DELETE /job-binary-internals/{id}", "=", member, k.remove},
	}
}

func jobTemplateRows() []row {
	k := itemKind{
		kind: wire.ItemTemplate, v1Keys: [2]string{"job", "jobs"}, v2Keys: [2]string{"job_template", "job_templates"},
		fields: []string{"type", "mains", "libs", "interface"}, check: checkJobTemplate,
	}
	hints := func(c *call) error { return c.reply(hintsFor(c.r.PathValue("type"))) }
	return []row{
		{"list-job-templates", "GET /jobs", "GET /job-templates", reader, k.list},
		{"create-job-template", "POST /jobs", "POST /job-templates", member, k.create},
		{"get-job-template", "GET /jobs/{id}", "GET /job-templates/{id}", reader, k.show},
		{"update-job-template", "PATCH /jobs/{id}", "PATCH /job-templates/{id}", member, k.update},
		{"delete-job-template", "DELETE /jobs/{id}", "DELETE /job-templates/{id}", member, k.remove},
		{"get-config-hints", "GET /jobs/config-hints/{type}", "GET /job-templates/config-hints/{type}", reader, hints},
	}
}

// checkJobTemplate takes any type, since a plugin may run it.
func checkJobTemplate(template wire.JobItem) error {
	var problems problem.List
	if len(template.Mains) == 0 && (template.Type == sparkType || template.Type == shellType) {
		problems.Add("mains", "a "+template.Type+" job needs one", "add it")
	}
	for i, parameter := range template.Parameters {
		path := fmt.Sprintf("interface[%d]", i)
		oneOf(&problems, path+".mapping_type", parameter.MappingType, "args", "configs", "params")
		oneOf(&problems, path+".value_type", cmp.Or(parameter.ValueType, "string"), "string", "number", "data_source")
		if place, err := strconv.Atoi(parameter.Location); parameter.MappingType == "args" && (err != nil || place < 0) {
			problems.Add(path+".location", "it is no position", "give 0 for the first argument")
		}
	}
	return problems.Err()
}
