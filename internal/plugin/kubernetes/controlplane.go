package kubernetes

import (
	"maps"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/plugin/etcd"
	"caravan/internal/secret"
)

// The names of the cluster's keys.
const (
	accountsKey = "service-accounts"
	secretsKey  = "secrets"
)

func (m *member) ownServer() string { return httpsURL(m.IP, m.settings(name).Text("port")) }

func (m *member) addControlPlane() {
	m.addAdmin()
	m.addAPIServer()
	m.addControllerManager()
	m.addController(scheduler, schedulerPort, object{})
}

// addAdmin adds what the plugin's steps need, and kubectl in users' own commands.
func (m *member) addAdmin() {
	quiet := func(file, content string) string {
		return m.add(plugin.NewFile(fileOf(nodeAdmin, file), content).With(plugin.Nothing))
	}
	config := componentKubeconfig(m.ownServer(), quiet("ca.pem", secret.CA), m.addIdentity(nodeAdmin, nodeAdmin))
	m.state.Env.Vars["KUBECONFIG"] = quiet("kubeconfig", config)
	m.state.Env.Vars["HELM_CACHE_HOME"] = m.inRoot("cache/helm")
	quiet("system/objects", m.system.objects)
	quiet("system/marks", m.system.marks)
	quiet("system/digest", m.system.digest())
	m.addScripts("admin.sh", "controller.sh", "data.sh", "dns.sh", "nodes.sh", "status.sh", "system.sh")
	m.state.Probes = map[string]protocol.Probe{statusProbe: {Exec: script("status.sh"), TimeoutSeconds: 8, EverySeconds: 10}}
}

func (m *member) addAPIServer() {
	settings := m.settings(name)
	private, public := secret.KeyPair(accountsKey)
	serving := m.addIdentity(apiServer, apiServing)
	toKubelets := m.addIdentity(apiServer, kubeletClient)
	toExtensions := m.addIdentity(apiServer, frontProxy)
	flags := object{
		"bind-address": m.IP, "advertise-address": m.IP, "secure-port": settings.Text("port"),
		"tls-cert-file": serving, "tls-private-key-file": serving,
		"client-ca-file":             m.addFile(apiServer, "clients-ca.pem", secret.CA+secret.Named(secret.CA, issuedCA)),
		"authorization-mode":         "Node,RBAC",
		"allow-privileged":           true,
		"service-cluster-ip-range":   settings.Text("service-cidr"),
		"encryption-provider-config": m.addPrivate(apiServer, "encryption.yaml", m.encryption()),

		"service-account-issuer":           "https://kubernetes.default.svc." + settings.Text("domain"),
		"service-account-key-file":         m.addFile(apiServer, "accounts.pem", public),
		"service-account-signing-key-file": m.addPrivate(apiServer, "accounts-key.pem", private),

		"kubelet-certificate-authority": m.addFile(apiServer, "ca.pem", secret.CA),
		"kubelet-client-certificate":    toKubelets, "kubelet-client-key": toKubelets,
		"kubelet-preferred-address-types": "InternalIP",

		"proxy-client-cert-file": toExtensions, "proxy-client-key-file": toExtensions,
		"requestheader-client-ca-file":       m.addFile(apiServer, "front-proxy-ca.pem", secret.Named(secret.CA, frontProxy)),
		"requestheader-allowed-names":        frontProxy,
		"requestheader-username-headers":     "X-Remote-User",
		"requestheader-group-headers":        "X-Remote-Group",
		"requestheader-extra-headers-prefix": "X-Remote-Extra-",

		// Without it, the server takes a minute to stop while clients watch.
		"shutdown-watch-termination-grace-period": "2s",
	}
	maps.Copy(flags, m.storeFlags())
	if isLocal(m.call) {
		// Endpoints may not be loopback addresses.
		flags["endpoint-reconciler-type"] = "none"
	}
	const admission = "enable-admission-plugins"
	users := m.settings(apiServer).Without()
	users.Set(admission, strings.TrimSuffix("NodeRestriction,"+users.Text(admission), ","))
	m.addFlags(apiServer, flags, users)
	m.state.Services = append(m.state.Services, protocol.Service{
		Name: apiServer, Args: script("launch.sh", apiServer), Ready: new(probeAs(nodeAdmin, m.ownServer()+"/readyz")),
		StartSeconds: startSeconds, StopSeconds: 30,
	})
	m.state.Metrics = append(m.state.Metrics, plugin.MetricsPage{Service: apiServer, Port: int(settings.Int("port")), TLS: true})
}

// storeFlags has a node with a member of etcd use that alone. Other members then come and go without a restart,
// and one that loses power does not stall this server.
func (m *member) storeFlags() object {
	servers := m.store.URLs
	if m.Group.Runs(etcd.Name) {
		servers = []string{httpsURL(m.IP, m.settings(etcd.Name).Text("client-port"))}
	}
	flags := object{"etcd-servers": strings.Join(servers, ","), "etcd-prefix": m.call.Cluster.Extra[prefixKey]}
	if m.store.CA == "" {
		return flags
	}
	flags["etcd-cafile"] = m.addFile(apiServer, "etcd-ca.pem", m.store.CA)
	// These two are read for each new connection.
	flags["etcd-certfile"] = m.add(plugin.NewFile(fileOf(apiServer, "etcd.pem"), m.store.Certificate).With(plugin.Nothing))
	flags["etcd-keyfile"] = m.add(plugin.NewFile(fileOf(apiServer, "etcd-key.pem"), m.store.Key).Private().With(plugin.Nothing))
	return flags
}

// encryption also reads with the key of the backup that was restored last, which may have been another cluster's.
// Both keys have one name, as that is stored with each Secret.
func (m *member) encryption() string {
	provider := func(key string) object {
		return object{"secretbox": object{"keys": []object{{"name": "caravan", "secret": key}}}}
	}
	providers := []object{provider(secret.RandomKey(secretsKey))}
	remark := ""
	if restored := m.call.Cluster.Extra[restoredKey]; restored != "" {
		providers = append(providers, provider(secret.FormerRandomKey(secretsKey)))
		// This makes each restore write the file again.
		remark = "# restored at " + restored.Text() + "\n"
	}
	return remark + indented(object{
		"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration",
		"resources": []object{{"resources": []string{"secrets"}, "providers": providers}},
	})
}

func (m *member) addControllerManager() {
	settings := m.settings(name)
	private, _ := secret.KeyPair(accountsKey)
	signerCertificate, signerKey := secret.Signer(issuedCA)
	flags := object{
		"cluster-name":                     m.call.Cluster.Name,
		"use-service-account-credentials":  true,
		"service-account-private-key-file": m.addPrivate(controllerManager, "accounts-key.pem", private),
		"root-ca-file":                     m.inRoot(fileOf(controllerManager, "ca.pem")),
		"cluster-signing-cert-file":        m.addFile(controllerManager, "signer.pem", signerCertificate),
		"cluster-signing-key-file":         m.addPrivate(controllerManager, "signer-key.pem", signerKey),
		"allocate-node-cidrs":              true,
		"cluster-cidr":                     settings.Text("pod-cidr"),
		"node-cidr-mask-size":              settings.Text("node-prefix"),
		"service-cluster-ip-range":         settings.Text("service-cidr"),
		// At the usual rate, starting the controllers takes five seconds.
		"kube-api-qps": 100, "kube-api-burst": 200,
		// It would make one under /usr.
		"flex-volume-plugin-dir": m.inRoot("var/flexvolumes"),
	}
	m.addController(controllerManager, controllerManagerPort, flags)
}

// addController gives a service the API server of its own node. Where that is down, another node's takes the lead.
func (m *member) addController(service string, port int, flags object) {
	config := m.addKubeconfig(service, m.ownServer())
	serving := m.addIdentity(service, otherServing)
	maps.Copy(flags, object{
		"kubeconfig": config, "authentication-kubeconfig": config, "authorization-kubeconfig": config,
		"bind-address": m.IP, "tls-cert-file": serving, "tls-private-key-file": serving,
	})
	m.addFlags(service, flags, m.settings(service))
	m.state.Services = append(m.state.Services, protocol.Service{
		Name: service, Args: script("controller.sh", service), Ready: new(probeAs(service, httpsURL(m.IP, port)+"/healthz")),
		StartSeconds: startSeconds,
	})
	m.state.Metrics = append(m.state.Metrics, plugin.MetricsPage{Service: service, Port: port, TLS: true})
}
