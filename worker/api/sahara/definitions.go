package sahara

import (
	"cmp"
	"encoding/json"
	"maps"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/image"
)

// ownNames maps the fields that Caravan's files spell otherwise.
var ownNames = map[string]string{
	"hadoop_version": "plugin_version", "flavor_id": "flavor", "image_id": "image", "default_image_id": "default_image",
	"node_group_template_id": "node_group_template", "cluster_template_id": "template",
}

// overlay puts the fields of a request over those of one of Caravan's documents. A null takes a field out.
func overlay(own, request fields) fields {
	for key, value := range request {
		key = cmp.Or(ownNames[key], key)
		if value.IsNull() {
			delete(own, key)
		} else {
			own[key] = ownValue(key, value)
		}
	}
	return own
}

func ownValue(key string, value document.Value) document.Value {
	var groups []fields
	switch {
	case (key == "image" || key == "default_image") && value.Text() == systemImageID:
		return document.ValueOf(image.System)
	case key == "node_groups" && json.Unmarshal([]byte(value), &groups) == nil:
		for i, group := range groups {
			groups[i] = overlay(fields{}, group)
		}
		return document.ValueOf(groups)
	}
	return value
}

func fileOf(content fields) document.File {
	return document.File{Name: "request.json", Content: []byte(document.ValueOf(content))}
}

// inertDefaults has Sahara's further fields of a node group, with the values that it gives those that are not set.
func (c *call) inertDefaults() object {
	defaults := object{
		"auto_security_group": false, "availability_zone": nil, "floating_ip_pool": nil, "is_proxy_gateway": false, "security_groups": nil,
		"shares": nil, "use_autoconfig": true, "volume_local_to_instance": false, "volume_mount_prefix": "/volumes/disk", "volume_type": nil,
		"volumes_availability_zone": nil,
	}
	if c.isV2 {
		maps.Copy(defaults, object{
			"boot_from_volume": false, "boot_volume_type": nil, "boot_volume_availability_zone": nil, "boot_volume_local_to_instance": false,
		})
	}
	return defaults
}

// withGiven replaces the defaults that any of the sources has a value for. The last one counts.
func withGiven(defaults object, sources ...fields) object {
	for _, source := range sources {
		for key := range defaults {
			if !source[key].IsNull() {
				defaults[key] = source[key]
			}
		}
	}
	return defaults
}

// groupObject shows a node group from its fields in Caravan's spelling. Those of a later source go over those of an earlier one.
func (c *call) groupObject(sources ...fields) object {
	shown := withGiven(c.inertDefaults(), sources...)
	own := withGiven(object{
		"flavor": cluster.DefaultFlavor, "image": "", "node_processes": []string{}, "node_configs": object{},
		"volumes_per_node": 0, "volumes_size": 0,
	}, sources...)
	own["flavor_id"] = own["flavor"]
	own["image_id"] = c.imageID(textOf(own["image"]))
	delete(own, "flavor")
	delete(own, "image")
	maps.Copy(shown, own)
	return shown
}
