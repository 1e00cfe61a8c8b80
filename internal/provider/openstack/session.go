package openstack

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"caravan/internal/cluster/cloud"
	"caravan/internal/store"
)

const (
	// microversion has tags in a create, and a server group's policy in the singular. Nova has had it since Stein.
	microversion   = "2.67"
	requestTimeout = 90 * time.Second
)

// session is a login to a cloud. It logs in again by itself when its token has ended.
type session struct {
	access    cloud.Access
	projectID string
	client    *gophercloud.ProviderClient

	mu       sync.Mutex
	services map[string]*gophercloud.ServiceClient
}

// session returns the login that the worker has to a cloud, or a new one if the cloud's record has changed.
func (p *Provider) session(ctx context.Context, project, name string) (*session, error) {
	access, err := p.Store.CloudAccess(ctx, project, name)
	if errors.Is(err, store.ErrNotFound) {
		_, err = p.Store.FindCloud(ctx, project, name)
	}
	if err != nil {
		return nil, retryable(err)
	}
	label := project + "/" + name
	if known, exists := p.sessions.Load(label); exists && known.(*session).access == access {
		return known.(*session), nil
	}
	s, err := logIn(ctx, access)
	if err == nil {
		p.sessions.Store(label, s)
	}
	return s, err
}

func logIn(ctx context.Context, access cloud.Access) (*session, error) {
	endpoint := strings.TrimSuffix(strings.TrimRight(access.AuthURL, "/"), "/v3") + "/v3/"
	client, err := openstack.NewClient(endpoint)
	if err != nil {
		return nil, err
	}
	client.HTTPClient = http.Client{Transport: transportFor(access), Timeout: requestTimeout}
	client.UserAgent.Prepend("caravan")
	if err := openstack.AuthenticateV3(ctx, client, authOptions(access), gophercloud.EndpointOpts{}); err != nil {
		return nil, fmt.Errorf("logging in: %w", err)
	}
	result, _ := client.GetAuthResult().(tokens.CreateResult)
	project, err := result.ExtractProject()
	if err != nil || project == nil {
		return nil, errors.New("the login leads to no project")
	}
	return &session{access: access, projectID: project.ID, client: client, services: map[string]*gophercloud.ServiceClient{}}, nil
}

func transportFor(access cloud.Access) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = atOnce
	transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: access.Insecure}
	if access.CA != "" {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(access.CA))
	}
	return transport
}

// authOptions gives one of each id and name, as the library refuses both.
func authOptions(access cloud.Access) *gophercloud.AuthOptions {
	either := func(identifier cloud.Identifier) (id, name string) {
		if identifier.ID != "" {
			return identifier.ID, ""
		}
		return "", identifier.Name
	}
	options := &gophercloud.AuthOptions{AllowReauth: true, Scope: &gophercloud.AuthScope{}}
	options.UserID, options.Username = either(access.User)
	if options.Username != "" {
		options.DomainID, options.DomainName = either(access.UserDomain)
	}
	if access.Credential.IsSet() {
		options.ApplicationCredentialID, options.ApplicationCredentialName = either(access.Credential)
		options.ApplicationCredentialSecret = access.Secret
		return options
	}
	options.Password = access.Secret
	options.Scope.ProjectID, options.Scope.ProjectName = either(access.Project)
	if options.Scope.ProjectName != "" {
		options.Scope.DomainID, options.Scope.DomainName = either(access.ProjectDomain)
	}
	return options
}

type connector func(*gophercloud.ProviderClient, gophercloud.EndpointOpts) (*gophercloud.ServiceClient, error)

// service looks one up when it is first needed, so that a cloud may lack those that are not.
func (s *session) service(name string, connect connector, version string) (*gophercloud.ServiceClient, error) {
	s.mu.Lock()
	known := s.services[name]
	s.mu.Unlock()
	if known != nil {
		return known, nil
	}
	client, err := connect(s.client, gophercloud.EndpointOpts{Region: s.access.Region, Availability: gophercloud.Availability(s.access.Interface)})
	if err != nil {
		return nil, fmt.Errorf("finding %s: %w", name, err)
	}
	client.Microversion = version
	s.mu.Lock()
	defer s.mu.Unlock()
	s.services[name] = client
	return client, nil
}

func (s *session) nova() (*gophercloud.ServiceClient, error) {
	return s.service("Nova", openstack.NewComputeV2, microversion)
}

func (s *session) neutron() (*gophercloud.ServiceClient, error) {
	return s.service("Neutron", openstack.NewNetworkV2, "")
}

func (s *session) cinder() (*gophercloud.ServiceClient, error) {
	return s.service("Cinder", openstack.NewBlockStorageV3, "")
}

func (s *session) glance() (*gophercloud.ServiceClient, error) {
	return s.service("Glance", openstack.NewImageV2, "")
}
