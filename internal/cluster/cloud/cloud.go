// Package cloud describes an OpenStack project that nodes can be made in, and reads the usual ways of writing one down.
package cloud

import (
	"crypto/x509"
	"fmt"
	"net/url"
	"slices"
	"time"

	"caravan/internal/document"
	"caravan/internal/problem"
)

const maxAccessBytes = 512 << 10

// Access is all that it takes to work in a cloud.
type Access struct {
	Identity
	// Secret is the user's password, or that of the application credential.
	Secret string `json:"secret,omitempty"`
	// CA holds the certificates, in PEM, that the cloud's own are checked against instead of the system's.
	CA string `json:"ca,omitempty"`
}

// Identity is the part that anyone in the project may see.
type Identity struct {
	AuthURL   string `json:"auth_url"`
	Region    string `json:"region,omitempty"`
	Interface string `json:"interface,omitempty"`
	// Insecure takes any certificate.
	Insecure bool `json:"insecure,omitempty"`

	User          Identifier `json:"user,omitzero"`
	UserDomain    Identifier `json:"user_domain,omitzero"`
	Project       Identifier `json:"project,omitzero"`
	ProjectDomain Identifier `json:"project_domain,omitzero"`
	// Credential is an application credential, which takes the place of the password and of the project.
	Credential Identifier `json:"application_credential,omitzero"`
}

// Identifier is an id, or else a name.
type Identifier struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
}

func (i Identifier) String() string {
	if i.Name != "" {
		return i.Name
	}
	return i.ID
}

// IsSet reports whether it has either.
func (i Identifier) IsSet() bool { return i != Identifier{} }

// Cloud is one of a project's, as it is listed.
type Cloud struct {
	Name    string   `json:"name"`
	Project string   `json:"project"`
	Login   Identity `json:"login"`
	// ProjectID is the cloud's own for the project that the login leads to.
	ProjectID string    `json:"project_id"`
	AddedBy   string    `json:"added_by"`
	AddedAt   time.Time `json:"added_at"`
	// Servers and Volumes count what Caravan has there, and Leaving what it has yet to remove.
	Servers int `json:"servers"`
	Volumes int `json:"volumes"`
	Leaving int `json:"leaving"`
}

// Check names what is missing by the keys of clouds.yaml.
func (a Access) Check() (problems problem.List) {
	if len(document.ValueOf(a)) > maxAccessBytes {
		problems.Add("", fmt.Sprintf("the cloud takes more than %d KiB", maxAccessBytes>>10), "give a CA file with only the cloud's CA")
		return problems
	}
	address, err := url.Parse(a.AuthURL)
	if err != nil || address.Host == "" || address.User != nil || address.Scheme != "https" && address.Scheme != "http" {
		problems.Add("auth_url", "expected the URL of Keystone", "write it as in https://cloud.example.com:5000/v3")
	}
	if !slices.Contains([]string{"", "public", "internal", "admin"}, a.Interface) {
		problems.Add("interface", problem.Quote(a.Interface)+" is not known", "use public, internal or admin")
	}
	if a.CA != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(a.CA)) {
		problems.Add("cacert", "the file has no certificate in PEM", "name the file of the cloud's CA")
	}
	require := func(isThere bool, key string) {
		if !isThere {
			problems.Add(key, "it is missing", "add it")
		}
	}
	if a.Credential.IsSet() {
		require(a.Secret != "", "application_credential_secret")
		require(a.Credential.ID != "" || a.User.IsSet(), "application_credential_id")
		return problems
	}
	require(a.User.IsSet(), "username")
	require(a.Secret != "", "password")
	require(a.Project.IsSet(), "project_name")
	return problems
}
