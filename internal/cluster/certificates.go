package cluster

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"caravan/internal/problem"
	"caravan/internal/sys/pattern"
)

// Bounds of what a cluster may ask of its certificates.
const (
	DefaultCertificateLifetime = 90 * day
	maxCertificateLifetime     = 3650 * day
	maxCertificateNames        = 100
	maxDomainNameLength        = 253

	day = 24 * time.Hour
)

// Certificates says how those of a cluster's nodes are issued.
type Certificates struct {
	// Lifetime is a time such as 90d or 12h.
	Lifetime string `json:"lifetime,omitempty"`
	// Names are domain names and addresses that every node's certificate has beside its own.
	Names []string `json:"names,omitempty"`
	// CA is used when the cluster is created, and when its CA is rotated.
	CA *OwnCA `json:"ca,omitempty"`
}

// OwnCA is a certificate authority of the user's, in PEM.
type OwnCA struct {
	Certificate string `json:"certificate" file:"required"`
	Key         string `json:"key" file:"required"`
}

// OwnCA returns the one that the cluster names, if any.
func (c *Cluster) OwnCA() (ca OwnCA, named bool) {
	if c.Certificates == nil || c.Certificates.CA == nil {
		return ca, false
	}
	return *c.Certificates.CA, true
}

// ParseLifetime reads a number of days, such as 90d, or a time such as 12h.
func ParseLifetime(text string) (time.Duration, error) {
	lifetime, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		lifetime = time.Duration(days) * day
	}
	if err != nil || lifetime < time.Minute || lifetime > maxCertificateLifetime {
		return 0, problem.New(problem.Quote(text)+" is no time between a minute and 3,650 days", "write it as 90d or 12h")
	}
	return lifetime, nil
}

var domainName = pattern.New(`(?i)^(\*\.)?([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)

// Check adds what is wrong with the wishes, if there are any.
func (c *Certificates) Check(problems *problem.List) {
	if c == nil {
		return
	}
	if c.Lifetime != "" {
		_, err := ParseLifetime(c.Lifetime)
		problems.AddAt("certificates.lifetime", err)
	}
	if len(c.Names) > maxCertificateNames {
		problems.Add("certificates.names", fmt.Sprintf("there are more than %d", maxCertificateNames), "use a name such as *.db.example.com")
		return
	}
	for i, name := range c.Names {
		if net.ParseIP(name) == nil && (len(name) > maxDomainNameLength || !domainName.MatchString(name)) {
			problems.Add(fmt.Sprintf("certificates.names[%d]", i), problem.Quote(name)+" is neither a domain name nor an address",
				"write it as db.example.com, *.db.example.com or 192.0.2.7, without a port")
		}
	}
}
