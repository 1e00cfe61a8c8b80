package hook

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/sys/pattern"
)

const maxConfigMapBytes = 1 << 20

var configMapName = pattern.New(`^[A-Za-z0-9_][A-Za-z0-9._:-]{0,252}$`)

// manifest is a ConfigMap as kubectl reads and writes it.
type manifest struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   metadata          `json:"metadata" file:"required"`
	Data       map[string]string `json:"data"`
	BinaryData map[string]string `json:"binaryData"`
	Immutable  document.Value    `json:"immutable"`
}

type metadata struct {
	Name      string            `json:"name" file:"required"`
	Namespace string            `json:"namespace"`
	Labels    map[string]string `json:"labels"`

	// The rest is what a Kubernetes server adds, and means nothing here.
	Annotations                document.Value `json:"annotations"`
	CreationTimestamp          document.Value `json:"creationTimestamp"`
	DeletionGracePeriodSeconds document.Value `json:"deletionGracePeriodSeconds"`
	DeletionTimestamp          document.Value `json:"deletionTimestamp"`
	Finalizers                 document.Value `json:"finalizers"`
	GenerateName               document.Value `json:"generateName"`
	Generation                 document.Value `json:"generation"`
	ManagedFields              document.Value `json:"managedFields"`
	OwnerReferences            document.Value `json:"ownerReferences"`
	ResourceVersion            document.Value `json:"resourceVersion"`
	SelfLink                   document.Value `json:"selfLink"`
	UID                        document.Value `json:"uid"`
}

// Draft is a Kubernetes object that has been read. Unless it is ignored, it is a ConfigMap to store.
type Draft struct {
	Kind string
	ConfigMap
	// Ignored says why the object is of no use here.
	Ignored  string
	Problems problem.List
	Warnings []string
	document *document.Document
	// unknown holds the fields of a config that strict mode refuses.
	unknown problem.List
}

// IsManifest reports whether a document is a Kubernetes object rather than one of Caravan's own.
func IsManifest(doc *document.Document) bool {
	_, versioned := doc.Field("apiVersion")
	_, described := doc.Field("metadata")
	kind, _ := doc.Field("kind")
	return versioned || described || kind == "List" || strings.HasPrefix(kind, "ConfigMap")
}

// Read reads a Kubernetes object, or each item of a list of them.
func Read(doc *document.Document) []*Draft { return readObject(doc, "") }

func readObject(doc *document.Document, implied string) (drafts []*Draft) {
	kind, given := doc.Field("kind")
	if !given {
		kind = implied
	}
	if itemKind, isList := strings.CutSuffix(kind, "List"); isList {
		for _, item := range doc.Children("items") {
			drafts = append(drafts, readObject(item, itemKind)...)
		}
		return drafts
	}
	d := &Draft{Kind: kind, document: doc}
	switch {
	case kind == "ConfigMap":
		d.read()
	case kind == "" || problem.Nearest(kind, []string{"ConfigMap"}) != "":
		d.report("kind", "the kind is missing or misspelt", "write kind: ConfigMap")
	default:
		for _, about := range doc.Children("metadata") {
			d.Name, _ = about.Field("name")
		}
		d.Ignored = "only ConfigMaps are read"
	}
	return []*Draft{d}
}

func (d *Draft) report(path, cause, fix string) {
	d.Problems = append(d.Problems, d.document.Locate(problem.List{{Path: path, Cause: cause, Fix: fix}})...)
}

func (d *Draft) read() {
	var m manifest
	d.Problems = d.document.Decode(&m)
	d.Name = m.Metadata.Name
	data := d.content(m)
	stages := d.stages(m.Metadata.Labels)
	globalNames := []string{globalName(Pre), globalName(Post)}
	_, hasOwnKey := data[d.Name]
	switch {
	case StageOf(d.Name) != "":
		d.readConfig(data)
	case isMapping(d.Name):
		d.Batches = map[string]string{}
		d.decodeKey(data, "mapping.json", &d.Batches)
	case len(stages) > 0:
		d.readScript(data, stages)
	case hasOwnKey:
		d.report("metadata.labels", "the script "+d.Name+" has no label that says when it runs",
			fmt.Sprintf("add %s, %s or %s, with the value \"true\"", label(Pre), label(Post), label(Addon)))
	case problem.Nearest(d.Name, globalNames) != "":
		d.report("metadata.name", "no config is called "+problem.Quote(d.Name), problem.Suggest(d.Name, globalNames))
	default:
		d.Ignored = "it has neither the name of a config nor the label of a script"
		return
	}
	if !configMapName.MatchString(d.Name) {
		d.report("metadata.name", problem.Quote(d.Name)+" is not a usable name",
			"use up to 253 letters, digits, dots and hyphens")
	}
	if namespace := m.Metadata.Namespace; namespace != "" && namespace != Namespace {
		d.report("metadata.namespace", "it is "+problem.Quote(namespace),
			"scripts and their configs must be in "+Namespace)
	}
}

func (d *Draft) content(m manifest) map[string][]byte {
	data := map[string][]byte{}
	for key, text := range m.Data {
		data[key] = []byte(text)
	}
	for _, key := range slices.Sorted(maps.Keys(m.BinaryData)) {
		decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(m.BinaryData[key]), ""))
		if _, twice := data[key]; twice || err != nil {
			d.report("binaryData."+key, "it is not base64, or is in data too",
				"give it once: as text in data, or encoded here")
		}
		data[key] = decoded
	}
	size := 0
	for _, value := range data {
		size += len(value)
	}
	if size > maxConfigMapBytes {
		d.report("data", "the values add up to more than 1 MiB", "put large files in an addon's image")
	}
	return data
}

func (d *Draft) stages(labels map[string]string) (stages []string) {
	for _, stage := range []string{Pre, Post, Addon} {
		if set, _ := document.ParseBool(labels[label(stage)]); set {
			stages = append(stages, stage)
		}
	}
	return stages
}

func (d *Draft) require(data map[string][]byte, key string) ([]byte, bool) {
	keys := slices.Sorted(maps.Keys(data))
	value, present := data[key]
	if !present {
		fix := "rename the key; it has " + problem.Quote(strings.Join(keys, ", "))
		d.report("data", "it has no key "+problem.Quote(key), fix)
		return nil, false
	}
	for _, other := range keys {
		if other != key {
			d.Warnings = append(d.Warnings, "the key "+problem.Quote(other)+" is not used")
		}
	}
	return value, true
}

func (d *Draft) readScript(data map[string][]byte, stages []string) {
	text, _ := d.require(data, d.Name)
	if bytes.Contains(text, []byte("\r\n")) || d.document.HadCRLF {
		d.Warnings = append(d.Warnings, "its CRLF line ends were converted to LF")
	}
	d.Script = &Script{Stages: stages, Text: Normalize(text)}
}

// Normalize removes what an editor on Windows adds to a script, and a shell would trip over.
func Normalize(text []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
}
