package config

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/problem"
)

// PlaintextFix says how to get past the refusal of a connection without TLS.
const PlaintextFix = "or set allow_plaintext: true if the network between them is private"

// Loopback reports whether a host, with or without a port, is this machine's loopback. It looks no name up.
func Loopback(address string) bool {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	ip, _ := netip.ParseAddr(strings.Trim(address, "[]"))
	return strings.EqualFold(address, "localhost") || ip.IsLoopback()
}

// Wildcard reports whether a host:port means every address of the machine.
func Wildcard(address string) bool {
	host, _, err := net.SplitHostPort(address)
	return err == nil && (host == "" || net.ParseIP(host).IsUnspecified())
}

type checker struct{ problem.List }

func (c Config) check() problem.List {
	var k checker
	k.backends(c)
	k.images(c)
	k.ports(c)
	k.keystone(c)
	k.sahara(c.Sahara)
	k.oneOf("log.level", c.Log.Level, "debug", "info", "warn", "error")
	k.oneOf("log.format", c.Log.Format, "text", "json")
	k.between("log.megabytes", c.Log.Megabytes, 1, 10_000)
	k.between("soak_seconds", c.SoakSeconds, 0, cluster.MaxSoakSeconds)
	k.between("retention_days", c.RetentionDays, 1, 36_500)
	k.between("audit_days", c.AuditDays, 1, 36_500)
	k.between("shutdown_seconds", c.ShutdownSeconds, 1, 3600)
	return k.List
}

func (k *checker) backends(c Config) {
	if c.Embedded() && c.Temporal != (Temporal{}) {
		k.Add("temporal", "an external Temporal goes with PostgreSQL",
			"set database.url too, or leave this out for the embedded one")
	}
	isPostgres := strings.HasPrefix(c.Database.URL, "postgres://") || strings.HasPrefix(c.Database.URL, "postgresql://")
	if !c.Embedded() && !isPostgres {
		// The URL is not quoted, since it may hold a password.
		k.Add("database.url", "it is not a PostgreSQL URL", "write postgres://USER:PASSWORD@HOST/DATABASE")
	}
	k.url("temporal.ui_url", c.Temporal.UIURL)
}

func (k *checker) images(c Config) {
	s3 := c.Images.S3
	switch {
	case s3 == S3{} && c.Images.Directory == "" && !c.Embedded():
		k.Add("images", "workers on PostgreSQL need a place for images that all of them reach",
			"set images.directory or images.s3")
	case s3 == S3{}:
	case c.Images.Directory != "":
		k.Add("images.directory", "images.s3 is set too", "keep one of the two")
	case s3.Endpoint == "" || s3.Bucket == "":
		k.Add("images.s3", "it needs an endpoint and a bucket", "set both")
	case (s3.AccessKey == "") != (s3.SecretKey == ""):
		k.Add("images.s3", "access_key and secret_key go together",
			"set both, or neither to use AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	endpoint := k.url("images.s3.endpoint", s3.Endpoint)
	switch {
	case endpoint == nil:
	case strings.Trim(endpoint.Path, "/") != "":
		k.Add("images.s3.endpoint", "it has a path", "move that to bucket and prefix")
	case endpoint.Scheme == "http" && !Loopback(endpoint.Host) && !c.AllowPlaintext:
		k.Add("images.s3.endpoint", "it is on another machine, without TLS", "use https, "+PlaintextFix)
	}
}

func (k *checker) ports(c Config) {
	k.address("api.listen", c.API.Listen)
	k.address("agents.listen", c.Agents.Listen)
	k.address("agents.advertise", c.Agents.Advertise)
	if Wildcard(cmp.Or(c.Agents.Advertise, c.Agents.Listen)) {
		k.Add("agents.advertise", "agents need one address to call",
			"set it to the HOST:PORT at which nodes reach the workers")
	}
	if (c.API.CertFile == "") != (c.API.KeyFile == "") {
		k.Add("api", "cert_file and key_file go together",
			"set both, or neither for a certificate from Caravan's own CA")
	}
	public := k.url("api.url", c.API.URL)
	isHTTP := public != nil && public.Scheme == "http"
	if isHTTP && (c.API.Secure() || !Loopback(public.Host)) {
		k.Add("api.url", "the API speaks TLS there", "write https://")
	}
}

func (k *checker) keystone(c Config) {
	keystone := c.Keystone
	endpoint := k.url("keystone.url", keystone.URL)
	if endpoint != nil && endpoint.Scheme == "http" && !Loopback(endpoint.Host) && !c.AllowPlaintext {
		k.Add("keystone.url", "it is on another machine, without TLS", "use https, "+PlaintextFix)
	}
	if (keystone.URL == "") != (len(keystone.Projects) == 0) {
		k.Add("keystone", "url and projects go together", "set both")
	}
	for _, theirs := range slices.Sorted(maps.Keys(keystone.Projects)) {
		cluster.CheckName(&k.List, "keystone.projects."+theirs, keystone.Projects[theirs])
	}
	for _, theirs := range slices.Sorted(maps.Keys(keystone.Roles)) {
		k.oneOf("keystone.roles."+theirs, keystone.Roles[theirs], "reader", "planner", "member", "admin")
	}
}

func (k *checker) sahara(s Sahara) {
	if s.Provider != "" {
		k.oneOf("sahara.provider", s.Provider, "local", "ssh", cluster.CloudProvider)
	}
	if s.Provider != cluster.CloudProvider && s.Cloud+s.MachineImage != "" {
		k.Add("sahara", "cloud and machine_image are for the provider openstack", "set sahara.provider to that")
	}
}

func (k *checker) address(name, value string) {
	if value == "" {
		return
	}
	_, port, _ := net.SplitHostPort(value)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		k.Add(name, problem.Quote(value)+" is not an address", "write HOST:PORT, with a port from 1 to 65535")
	}
}

func (k *checker) url(name, value string) *url.URL {
	if value == "" {
		return nil
	}
	parsed, err := url.Parse(value)
	if err != nil || !isPlainURL(parsed) {
		k.Add(name, "it is not a plain URL", "write https://HOST or https://HOST:PORT")
		return nil
	}
	return parsed
}

func isPlainURL(u *url.URL) bool {
	isWeb := u.Scheme == "http" || u.Scheme == "https"
	return isWeb && u.Hostname() != "" && u.User == nil
}

func (k *checker) oneOf(name, value string, choices ...string) {
	if !slices.Contains(choices, value) {
		k.Add(name, problem.Quote(value)+" is not known", problem.Suggest(value, choices))
	}
}

func (k *checker) between(name string, value, least, most int) {
	if value < least || value > most {
		k.Add(name, fmt.Sprintf("%d is out of range", value), fmt.Sprintf("use %d to %d", least, most))
	}
}
