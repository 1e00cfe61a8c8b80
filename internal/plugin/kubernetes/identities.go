package kubernetes

import (
	"net/url"
	"slices"

	"caravan/internal/plugin"
	"caravan/internal/secret"
)

// The certificates that are not called as the service that calls the API with them.
const (
	apiServing    = "api"
	otherServing  = "serving"
	kubeletClient = "kubelet-client"
	frontProxy    = "front-proxy"
	// nodeAdmin is for Caravan's own steps and `cluster exec`, on the control plane's nodes.
	nodeAdmin = "admin"
	usersCert = "user"
)

// issuedCA signs what is asked for through the API, so that the key of the cluster's own CA is on no node.
const issuedCA = "issued"

// adminsGroup has all rights through a binding, which an admin can take away.
const adminsGroup = "caravan:admins"

const kubeletClientName = "kube-apiserver-kubelet-client"

// apiName is in the certificates of the API servers alone. Every node's has 127.0.0.1.
const apiName = "kubernetes"

func certificates(call *plugin.Call) map[string]secret.Certificate {
	client := func(commonName string, organizations ...string) secret.Certificate {
		return secret.Certificate{CommonName: commonName, Organizations: organizations, Usage: secret.ClientUsage}
	}
	return map[string]secret.Certificate{
		apiServing:        {Usage: secret.ServerUsage, Names: apiNames(call)},
		otherServing:      {Usage: secret.ServerUsage},
		frontProxy:        {Usage: secret.ClientUsage, CommonName: frontProxy, CA: frontProxy},
		kubeletClient:     client(kubeletClientName),
		controllerManager: client("system:" + controllerManager),
		scheduler:         client("system:" + scheduler),
		proxy:             client("system:" + proxy),
		kubelet:           client("system:node:{node}", "system:nodes"),
		nodeAdmin:         client("caravan:{node}", "system:masters"),
		usersCert:         client("", adminsGroup),
	}
}

func apiNames(call *plugin.Call) []string {
	settings := call.ClusterSettings(name)
	service := apiName + ".default.svc"
	names := []string{apiName, apiName + ".default", service, service + "." + settings.Text("domain"), serviceAddress(call, apiServiceNumber)}
	if endpoint, _ := url.Parse("https://" + settings.Text("endpoint")); endpoint != nil && endpoint.Host != "" {
		names = append(names, endpoint.Hostname())
	}
	return append(names, listOf(settings.Text("names"))...)
}

func serverURLs(call *plugin.Call) (urls []string) {
	for _, node := range call.Cluster.Running(controlPlane) {
		urls = append(urls, httpsURL(node.IP, call.ClusterSettings(name).Text("port")))
	}
	return urls
}

// publicURL is the user's load balancer, or else the oldest API server.
func publicURL(call *plugin.Call) string {
	settings := call.ClusterSettings(name)
	endpoint, _ := url.Parse("https://" + settings.Text("endpoint"))
	switch {
	case endpoint == nil || endpoint.Host == "":
		return serverURLs(call)[0]
	case endpoint.Port() == "":
		return httpsURL(endpoint.Hostname(), settings.Text("port"))
	}
	return endpoint.String()
}

// kubeconfig has a context for each of some servers. The first is the current one.
func kubeconfig(contexts []string, servers []object, user object) string {
	var clusterList, contextList []object
	for i, context := range contexts {
		clusterList = append(clusterList, object{"name": context, "cluster": servers[i]})
		contextList = append(contextList, object{"name": context, "context": object{"cluster": context, "user": contexts[0]}})
	}
	return indented(object{
		"apiVersion": "v1", "kind": "Config", "current-context": contexts[0],
		"clusters": clusterList, "contexts": contextList, "users": []object{{"name": contexts[0], "user": user}},
	})
}

func componentKubeconfig(server, caFile, identityFile string) string {
	servers := []object{{"server": server, "certificate-authority": caFile, "tls-server-name": apiName}}
	return kubeconfig([]string{name}, servers, object{"client-certificate": identityFile, "client-key": identityFile})
}

func credentials(call *plugin.Call) map[string]string {
	contexts := []string{call.Cluster.Name}
	for _, node := range call.Cluster.Running(controlPlane) {
		contexts = append(contexts, node.Name)
	}
	var servers []object
	for _, address := range slices.Insert(serverURLs(call), 0, publicURL(call)) {
		servers = append(servers, object{"server": address, "certificate-authority-data": secret.InBase64(secret.CA)})
	}
	certificate := secret.Named(secret.ClientCert, usersCert)
	key := secret.Named(secret.ClientKey, usersCert)
	user := object{"client-certificate-data": secret.InBase64(certificate), "client-key-data": secret.InBase64(key)}
	return map[string]string{
		"kubeconfig": kubeconfig(contexts, servers, user),
		"ca.pem":     secret.CA, "client.pem": certificate, "client-key.pem": key,
	}
}
