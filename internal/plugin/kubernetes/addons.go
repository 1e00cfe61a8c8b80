package kubernetes

import "caravan/internal/plugin"

func addonKinds() []plugin.AddonKind {
	return []plugin.AddonKind{
		{
			Name: "manifests", Description: "Objects in YAML: the content, and the files or the kustomization of the image",
			Process: controlPlane, Script: scriptText("addons/manifests.sh"),
		},
		{
			Name: "helm", Description: "A chart: the image, or the parameters chart, repo and version. The content has its values",
			Process: controlPlane, Script: scriptText("addons/helm.sh"),
		},
	}
}
