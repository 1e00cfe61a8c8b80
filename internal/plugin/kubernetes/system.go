package kubernetes

import (
	"fmt"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
)

// system is what the plugin keeps in the API itself: some objects, and the nodes' labels and taints.
type system struct{ objects, marks string }

func systemOf(call *plugin.Call) system {
	objects := []object{
		binding("caravan:admins", "cluster-admin", object{"kind": "Group", "name": adminsGroup}),
		binding("caravan:kubelet-client", "system:kubelet-api-admin", object{"kind": "User", "name": kubeletClientName}),
	}
	if hasDNS(call) {
		objects = slices.Concat(objects, dnsAccess(), dnsObjects(call))
	}
	return system{objects: indented(object{"apiVersion": "v1", "kind": "List", "items": objects}), marks: marksFile(call)}
}

// digest is recorded in the API once all of it is in force.
func (s system) digest() string { return protocol.Digest([]byte(s.objects + s.marks))[:16] }

const rbacGroup = "rbac.authorization.k8s.io"

func binding(name, role string, subject object) object {
	return object{
		"apiVersion": rbacGroup + "/v1", "kind": "ClusterRoleBinding", "metadata": object{"name": name},
		"roleRef":  object{"apiGroup": rbacGroup, "kind": "ClusterRole", "name": role},
		"subjects": []object{subject},
	}
}

// The cluster's DNS has the names and the label that other software looks for.
const (
	dnsName    = "coredns"
	dnsService = "kube-dns"
)

func dnsLabels() object { return object{"k8s-app": dnsService} }

func dnsMetadata(name string) object {
	return object{"name": name, "namespace": "kube-system", "labels": dnsLabels()}
}

func dnsAccess() []object {
	const role = "caravan:" + dnsName
	reads := func(group string, resources ...string) object {
		return object{"apiGroups": []string{group}, "resources": resources, "verbs": []string{"list", "watch"}}
	}
	return []object{
		{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": dnsMetadata(dnsName)},
		{
			"apiVersion": rbacGroup + "/v1", "kind": "ClusterRole", "metadata": object{"name": role},
			"rules": []object{reads("", "endpoints", "services", "pods", "namespaces"), reads("discovery.k8s.io", "endpointslices")},
		},
		binding(role, role, object{"kind": "ServiceAccount", "name": dnsName, "namespace": "kube-system"}),
	}
}

const corefileFormat = `.:53 {
    errors
    health {
        lameduck 5s
    }
    ready
    prometheus :9153
    kubernetes %s in-addr.arpa ip6.arpa {
        pods insecure
        ttl 30
        fallthrough in-addr.arpa ip6.arpa
    }
%s    cache 30
    loadbalance
}
`

func corefile(call *plugin.Call) string {
	var forward string
	switch upstream := call.ClusterSettings(dnsTarget).Text("upstream"); upstream {
	case noUpstream:
	case hostUpstream:
		forward = "    forward . /etc/resolv.conf\n    loop\n"
	default:
		forward = "    forward . " + strings.Join(listOf(upstream), " ") + "\n    loop\n"
	}
	return fmt.Sprintf(corefileFormat, call.ClusterSettings(name).Text("domain"), forward)
}

func dnsObjects(call *plugin.Call) []object {
	config := corefile(call)
	selector := object{"matchLabels": dnsLabels()}
	port := func(name string, number int, protocol string) object {
		return object{"name": name, "port": number, "protocol": protocol}
	}
	return []object{
		{"apiVersion": "v1", "kind": "ConfigMap", "metadata": dnsMetadata(dnsName), "data": object{"Corefile": config}},
		{"apiVersion": "v1", "kind": "Service", "metadata": dnsMetadata(dnsService), "spec": object{
			"clusterIP": serviceAddress(call, dnsServiceNumber), "selector": dnsLabels(),
			"ports": []object{port("dns", 53, "UDP"), port("dns-tcp", 53, "TCP"), port("metrics", 9153, "TCP")},
		}},
		{"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": dnsMetadata(dnsName), "spec": object{
			"selector": selector, "maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow",
		}},
		{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": dnsMetadata(dnsName), "spec": object{
			"replicas": call.ClusterSettings(dnsTarget).Int("replicas"), "selector": selector,
			"template": object{
				// With this a new Corefile is tried in a new pod, while the old ones serve.
				"metadata": object{"labels": dnsLabels(), "annotations": object{"caravan/corefile": protocol.Digest([]byte(config))[:16]}},
				"spec":     dnsPod(call.ClusterSettings(dnsTarget).Text("image")),
			},
		}},
	}
}

func dnsPod(image string) object {
	const healthPort, readyPort = 8080, 8181
	return object{
		"serviceAccountName": dnsName, "priorityClassName": "system-cluster-critical", "dnsPolicy": "Default",
		"tolerations": []object{{"key": rolePrefix + controlPlane, "effect": "NoSchedule"}},
		"affinity": object{"podAntiAffinity": object{"preferredDuringSchedulingIgnoredDuringExecution": []object{{
			"weight":          100,
			"podAffinityTerm": object{"labelSelector": object{"matchLabels": dnsLabels()}, "topologyKey": "kubernetes.io/hostname"},
		}}}},
		"volumes": []object{{"name": "config", "configMap": object{"name": dnsName}}},
		"containers": []object{{
			"name": dnsName, "image": image, "args": []string{"-conf", "/etc/coredns/Corefile"},
			"volumeMounts":   []object{{"name": "config", "mountPath": "/etc/coredns", "readOnly": true}},
			"resources":      object{"requests": object{"cpu": "100m", "memory": "70Mi"}},
			"readinessProbe": object{"httpGet": object{"path": "/ready", "port": readyPort}, "periodSeconds": 1, "failureThreshold": 10},
			"livenessProbe":  object{"httpGet": object{"path": "/health", "port": healthPort}, "timeoutSeconds": 5, "failureThreshold": 6},
			"securityContext": object{
				"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true,
				"capabilities": object{"drop": []string{"ALL"}, "add": []string{"NET_BIND_SERVICE"}},
			},
		}},
	}
}
