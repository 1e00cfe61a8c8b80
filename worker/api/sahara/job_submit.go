package sahara

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/wire"
)

// Configs that Sahara acts on. It passes no other on to a Spark or a Shell job.
const (
	mainClass    = "edp.java.main_class"
	classPath    = "edp.spark.driver.classpath"
	sourceByName = "edp.substitute_data_source_for_name"
	sourceByID   = "edp.substitute_data_source_for_uuid"
)

// jobBody is a request for a job.
type jobBody struct {
	TemplateID string `json:"job_template_id"`
	ClusterID  string `json:"cluster_id"`
	InputID    string `json:"input_id"`
	OutputID   string `json:"output_id"`
	Interface  fields
	Configs    struct {
		Configs, Params fields
		Args            []string
	} `json:"job_configs"`
	flagFields
}

// jobData is what a job is given, as text.
type jobData struct {
	configs, params map[string]string
	args            []string
}

func texts(values fields) map[string]string {
	all := map[string]string{}
	for name, value := range values {
		all[name] = value.Text()
	}
	return all
}

func (c *call) submitJob() error {
	var body jobBody
	if err := c.read(&body); err != nil {
		return err
	}
	template, err := c.Service.JobLibrary.Show(c.ctx, c.who, wire.ItemTemplate, cmp.Or(c.id(), body.TemplateID))
	if err != nil && !c.isV2 {
		return inPath(err)
	}
	if err != nil {
		return err
	}
	target, err := c.findCluster(body.ClusterID)
	if err != nil {
		return err
	}
	request := wire.JobRequest{Key: rand.Text(), Cluster: target.Name, JobTemplate: template.ID, Flags: body.over(wire.Flags{})}
	if err := c.fillRequest(&request, template, body); err != nil {
		return err
	}
	reply, err := c.Service.Jobs.Submit(c.ctx, c.who, request)
	if err != nil {
		return err
	}
	return c.replyJob(*reply.Job, nil)
}

func (c *call) fillRequest(request *wire.JobRequest, template wire.JobItem, body jobBody) (err error) {
	sources := &sources{jobID: jobUUID(c.Service.Jobs.IDFor(c.who.Project, request.Key)), used: map[string]string{}}
	if sources.all, err = c.Service.JobLibrary.List(c.ctx, c.who, wire.ItemSource); err != nil {
		return err
	}
	data := jobData{configs: texts(body.Configs.Configs), params: texts(body.Configs.Params), args: body.Configs.Args}
	if err := data.addInterface(template.Parameters, texts(body.Interface), sources); err != nil {
		return err
	}
	for _, id := range []string{body.InputID, body.OutputID} {
		if id != "" {
			sources.urlOf(id)
		}
	}
	sources.substitute(&data)
	request.Args = data.args
	request.Notes = fieldsOf(object{
		"input_id": orNull(body.InputID), "output_id": orNull(body.OutputID), "interface": secret.MaskExtra(body.Interface),
		"configs": secret.MaskTexts(data.configs), "data_source_urls": sources.used,
	})
	if template.Type != sparkType {
		request.Env = data.params
		return sources.err
	}
	request.Settings = map[string]string{"class": data.configs[mainClass], "spark.driver.extraClassPath": data.configs[classPath]}
	maps.DeleteFunc(request.Settings, func(_, value string) bool { return value == "" })
	return cmp.Or(sources.err, c.checkMainClass(template, data))
}

// checkMainClass lets a Python program do without one.
func (c *call) checkMainClass(template wire.JobItem, data jobData) error {
	main, _ := c.Service.JobLibrary.Show(c.ctx, c.who, wire.ItemBinary, template.Mains[0])
	if data.configs[mainClass] == "" && !strings.HasSuffix(main.Name, ".py") {
		return badRequest("INVALID_DATA", "a Spark job needs the config "+mainClass)
	}
	return nil
}

// addInterface puts the values of a template's parameters where those say. Arguments go before the request's own.
func (d *jobData) addInterface(parameters []wire.JobParameter, values map[string]string, sources *sources) error {
	var problems problem.List
	byPosition := map[int]string{}
	for _, parameter := range parameters {
		value, isGiven := values[parameter.Name]
		delete(values, parameter.Name)
		if !isGiven && parameter.Default == nil {
			if parameter.Required {
				problems.Add("interface."+parameter.Name, "this field is required", "add it")
			}
			continue
		}
		if !isGiven {
			value = *parameter.Default
		}
		if parameter.ValueType == "data_source" && uuid.Validate(value) == nil {
			value = sources.urlOf(value)
		}
		switch parameter.MappingType {
		case "args":
			position, _ := strconv.Atoi(parameter.Location)
			byPosition[position] = value
		case "configs":
			d.configs[parameter.Location] = value
		default:
			d.params[parameter.Location] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		problems.Add("interface", "the template has no parameter "+problem.Quote(name), "")
	}
	var first []string
	for _, position := range slices.Sorted(maps.Keys(byPosition)) {
		first = append(first, byPosition[position])
	}
	d.args = append(first, d.args...)
	return problems.Err()
}
