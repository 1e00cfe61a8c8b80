package etcd

import (
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

var (
	// durationKey matches the settings that etcd's config file gives in nanoseconds, and its flags with a unit.
	durationKey = regexp.MustCompile(`-(interval|timeout|time|duration)$`)
	obsoleteKey = regexp.MustCompile(`^(proxy.*|enable-v2|debug|log-package-levels|log-output)$`)
)

// Convert implements plugin.Converter for etcd's YAML config file.
func (p Plugin) Convert(_ context.Context, call *plugin.Call) ([]plugin.Note, error) {
	settings, err := readConfig(call.File)
	if err != nil {
		return nil, err
	}
	c := &plugin.Conversion{Rest: settings}
	convertTLS(c)
	members := convertAddresses(c)
	for _, key := range slices.Sorted(maps.Keys(c.Rest)) {
		convertValue(c, p.Describe(), key)
	}
	call.Cluster.NodeGroups = []cluster.NodeGroup{{Name: "member", NodeProcesses: []string{name}, Count: members}}
	return c.Finish(call, p.Describe(), name), nil
}

func readConfig(text string) (settings plugin.Settings, err error) {
	documents, err := document.Parse(document.File{Content: []byte(text)})
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 {
		return nil, problem.New("the file holds "+strconv.Itoa(len(documents))+" YAML documents", "give the config file of one member")
	}
	err = documents[0].Decode(&settings).Err()
	return settings, err
}

func convertTLS(c *plugin.Conversion) {
	for _, side := range []string{"client-transport-security", "peer-transport-security"} {
		var security plugin.Settings
		_ = json.Unmarshal([]byte(c.Rest[side]), &security)
		if security.Text("cert-file") == "" && !security.Bool("auto-tls") {
			c.Replace(side, "it turns nothing on")
			continue
		}
		c.Replace(side, "became tls: true, which covers both peers and clients, with certificates that Caravan issues")
		c.Rest.Set("tls", true)
	}
}

func convertAddresses(c *plugin.Conversion) (members int) {
	for _, side := range []string{"client", "peer"} {
		first, _, _ := strings.Cut(c.Replace("listen-"+side+"-urls", "each node has its own address; the port became "+side+"-port"), ",")
		if address, err := url.Parse(strings.TrimSpace(first)); err == nil && address.Port() != "" {
			c.Rest.Set(side+"-port", address.Port())
		}
	}
	names := map[string]bool{}
	for member := range strings.SplitSeq(c.Replace("initial-cluster", "became the number of members"), ",") {
		if member, _, ok := strings.Cut(member, "="); ok {
			names[strings.TrimSpace(member)] = true
		}
	}
	return max(len(names), 1)
}

// convertValue turns what the config file takes into what the flag of the same name takes.
func convertValue(c *plugin.Conversion, d plugin.Description, key string) {
	var list []string
	_, listed := d.Key(name, key)
	_, isNumber := c.Rest[key].Int()
	switch {
	case c.Rest.Text(key) == "" || c.Rest[key] == "[]":
		c.Replace(key, "it is empty")
	case obsoleteKey.MatchString(key):
		c.Replace(key, "etcd 3.6 has no such flag")
	case json.Unmarshal([]byte(c.Rest[key]), &list) == nil:
		c.Rest.Set(key, strings.Join(list, ","))
	case isNumber && !listed && durationKey.MatchString(key):
		c.Rest.Set(key, c.Rest.Text(key)+"ns")
	}
}
