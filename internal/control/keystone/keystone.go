// Package keystone asks OpenStack's identity service whom a token stands for. A token vouches for itself, so Caravan needs no login there.
package keystone

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"caravan/internal/control/config"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

const (
	maxTokenBytes = 8 << 10
	maxReplyBytes = 1 << 20
	// cacheTime is also how long a token that Keystone has revoked may still work.
	cacheTime       = 30 * time.Second
	checksPerSecond = 100
)

// Errors of Identify.
var (
	ErrInvalid = errors.New("the token is missing, unknown or revoked, both here and in Keystone")
	ErrAway    = errors.New("the token cannot be checked with Keystone just now")
)

// Identity is the bearer of a token, in Caravan's terms.
type Identity struct {
	User string
	// Project is empty if Keystone's is not mapped. ProjectID and ProjectName are Keystone's.
	Project, ProjectID, ProjectName string
	// Roles are those of Caravan's that the bearer's map to.
	Roles     []string
	ExpiresAt time.Time
}

// Client calls one Keystone.
type Client struct {
	settings config.Keystone
	http     *http.Client
	limiter  *rate.Limiter

	mu sync.Mutex
	// known has the tokens that have been checked since emptiedAt, by their digests.
	known     map[[sha256.Size]byte]Identity
	emptiedAt time.Time
}

// New returns nil if the settings name no Keystone.
func New(settings config.Keystone) (*Client, error) {
	if settings.URL == "" {
		return nil, nil
	}
	caller := &http.Client{}
	if settings.CAFile != "" {
		var err error
		if caller, err = client.Trusting(settings.CAFile); err != nil {
			return nil, fmt.Errorf("keystone.ca_file: %w", err)
		}
	}
	caller.Timeout = 10 * time.Second
	// A redirect would take the token along.
	caller.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if len(settings.Roles) == 0 {
		settings.Roles = map[string]string{"reader": wire.RoleReader, "member": wire.RoleMember, "_member_": wire.RoleMember}
	}
	return &Client{settings: settings, http: caller, limiter: rate.NewLimiter(checksPerSecond, checksPerSecond)}, nil
}

// Identify checks a token.
func (c *Client) Identify(ctx context.Context, token string) (Identity, error) {
	if token == "" || len(token) > maxTokenBytes {
		return Identity{}, ErrInvalid
	}
	key := sha256.Sum256([]byte(token))
	if identity := c.recall(key); time.Now().Before(identity.ExpiresAt) {
		return identity, nil
	}
	if !c.limiter.Allow() {
		return Identity{}, ErrAway
	}
	described, err := c.describe(ctx, token)
	if err != nil && !errors.Is(err, ErrInvalid) {
		slog.Warn("cannot check a token with Keystone", "error", err)
		err = ErrAway
	}
	if err != nil {
		return Identity{}, err
	}
	identity := c.translate(described)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known[key] = identity
	return identity, nil
}

// recall returns an identity that has expired if the token is not known.
func (c *Client) recall(key [sha256.Size]byte) Identity {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.emptiedAt) > cacheTime {
		c.known = map[[sha256.Size]byte]Identity{}
		c.emptiedAt = time.Now()
	}
	return c.known[key]
}

type named struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Domain *named `json:"domain"`
}

func (n named) inDomain() string { return cmp.Or(n.Domain, new(named)).Name + "/" + n.Name }

type description struct {
	User      named     `json:"user"`
	Project   named     `json:"project"`
	Roles     []named   `json:"roles"`
	ExpiresAt time.Time `json:"expires_at"`
	// Credential may be limited to some calls, which only Keystone's own middleware knows how to enforce.
	Credential struct {
		AccessRules []any `json:"access_rules"`
	} `json:"application_credential"`
}

func (c *Client) describe(ctx context.Context, token string) (description, error) {
	var reply struct {
		Token description `json:"token"`
	}
	base := strings.TrimSuffix(strings.TrimSuffix(c.settings.URL, "/"), "/v3")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"/v3/auth/tokens?nocatalog", nil)
	if err != nil {
		return reply.Token, err
	}
	request.Header.Set("X-Auth-Token", token)
	request.Header.Set("X-Subject-Token", token)
	response, err := c.http.Do(request)
	if err != nil {
		return reply.Token, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return reply.Token, ErrInvalid
	default:
		return reply.Token, errors.New("it answers " + response.Status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(&reply); err != nil {
		return reply.Token, err
	}
	if len(reply.Token.Credential.AccessRules) > 0 {
		return reply.Token, ErrInvalid
	}
	return reply.Token, nil
}

func (c *Client) translate(described description) Identity {
	project := described.Project
	identity := Identity{
		User: described.User.inDomain(), ProjectID: project.ID, ProjectName: project.inDomain(), ExpiresAt: described.ExpiresAt,
	}
	if project.ID != "" {
		identity.Project = cmp.Or(c.settings.Projects[project.ID], c.settings.Projects[identity.ProjectName])
	}
	for _, role := range described.Roles {
		if mapped := c.settings.Roles[role.Name]; mapped != "" {
			identity.Roles = append(identity.Roles, mapped)
		}
	}
	return identity
}
